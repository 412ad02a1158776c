// Whatever the genes, every section that the decoder writes has |a2| < 1 and |a1| < 1 + a2.
module proof(input clk, input offer, input finish, input [`COEFFICIENT_BITS-1:0] word, input [`MEMBER_BITS-1:0] member);
    localparam WIDTH = `COEFFICIENT_BITS, ONE = 1 << (WIDTH - 2);

    // A source that keeps the stream's rules: any values, any pauses, genomes of any number of sections.
    reg valid = 0;
    reg [WIDTH-1:0] value = 0;
    reg [`GENE_INDEX_BITS-1:0] index = 0;
    wire ready, written;
    wire at_k2 = index[1:0] == 3, at_k1 = index[1:0] == 0 && index != 0;
    always @(posedge clk) begin
        if (!valid || ready) {valid, value} <= {offer, word};
        if (valid && ready) index <= at_k1 && (finish || index == 4 * `MAX_SECTIONS) ? 0 : index + 1;
    end

    wire signed [WIDTH-1:0] coefficient;
    wire [`GENE_INDEX_BITS-1:0] slot;
    wire [`MEMBER_BITS-1:0] written_member;
    wire [WIDTH-2:0] scale, magnitude;
    wire [1:0] state;
    dut dut(
        .clk(clk), .rst(1'b0), .genes__valid(valid), .genes__ready(ready), .genes__payload({2'b0, member, index, value}),
        .coefficient({written, coefficient, written_member, slot}),
        .scale(scale), .magnitude(magnitude), .fsm_state(state)
    );

    reg signed [WIDTH-1:0] a2 = 0;
    always @(posedge clk) if (written && at_k2) a2 <= -coefficient;

    always @* if (written) begin
        in_its_slot: assert(valid && slot == index);
        if (at_k2) a2_inside: assert(-ONE < coefficient && coefficient < ONE);
        if (at_k1) a1_inside: assert(-(ONE + a2) < coefficient && coefficient < ONE + a2);
    end

`ifdef LEMMAS
    // Lemmas for the induction, themselves proved.
    always @* begin
        assert(index <= 4 * `MAX_SECTIONS && -ONE < a2 && a2 < ONE);
        if (state != 0) assert(valid);
        if (at_k2) assert(scale == ONE);
        if (at_k1) assert($signed({1'b0, scale}) == ONE + a2);
        if (state != 0 && !ready) assert(magnitude < scale && (at_k1 || at_k2));
    end
`endif
endmodule
