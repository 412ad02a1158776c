// Whatever the samples and coefficients, no sum in a lane wraps: product, section total, error or squares.
module proof(input clk, input valid, input [2*`DATA_BITS+1:0] sample, input clear);
    localparam DATA = `DATA_BITS, COEFFICIENT = `COEFFICIENT_BITS, LEFT = DATA > COEFFICIENT ? DATA : COEFFICIENT;
    localparam WIDE = LEFT + DATA + 4;
    localparam signed [WIDE-1:0] UNIT = 1;

    (* anyconst *) reg [$clog2(`MAX_SECTIONS + 1)-1:0] sections;
    always @* assume(1 <= sections && sections <= `MAX_SECTIONS);

    wire signed [LEFT-1:0] left;
    wire signed [DATA-1:0] right, part;
    wire signed [COEFFICIENT+DATA-2:0] addend;
    wire signed [LEFT+DATA-1:0] multiplied, product;
    wire signed [`ACCUMULATOR_BITS-1:0] total;
    wire signed [`ERROR_BITS-1:0] error;
    wire [`SQUARES_BITS-1:0] squares;
    wire [$clog2(`MAX_SECTIONS)-1:0] section;
    wire restart_total, check_total, add_square, add_output, restart_error;
    wire b0, b1, a2, a1, direct, square, last, ready, live_instruction;
    // The memories are cut out, so they give any word at any time.
    dut dut(
        .clk(clk), .rst(1'b0), .sections(sections), .samples__valid(valid), .samples__payload(sample), .clear(clear),
        .error(error), .squares(squares), .\lane.left (left), .\lane.right (right), .\lane.addend (addend),
        .\lane.multiplied_0 (multiplied), .\lane.product (product), .\lane.total (total), .\lane.output (part),
        .\lane.control.restart_total (restart_total), .\lane.control.check_total (check_total),
        .\lane.control.add_square (add_square), .\lane.control.add_output (add_output),
        .\lane.control.restart_error (restart_error), .\sequencer.b0 (b0), .\sequencer.b1 (b1), .\sequencer.a2 (a2),
        .\sequencer.a1 (a1), .\sequencer.direct (direct), .\sequencer.square (square),
        .\sequencer.instruction.last (last), .samples__ready(ready), .\sequencer.instruction.live (live_instruction),
        .\sequencer.instruction.section (section)
    );

    // So is the multiplier, on which solvers stall. It gives any value that these facts of arithmetic allow.
    function bounded(input signed [WIDE-1:0] value, input integer power);
        bounded = -(UNIT << power) <= value && value <= (UNIT << power);
    endfunction
    always @* begin
        if (bounded(left, COEFFICIENT - 1)) assume(bounded(multiplied, COEFFICIENT + DATA - 2));
        if (bounded(left, DATA - 1)) assume(bounded(multiplied, 2 * DATA - 2));
        if (left == right) assume(multiplied >= 0);
    end

    // Each sum is done again in a word too wide to wrap.
    reg signed [WIDE-1:0] early_product = 0, exact_product = 0, exact_total = 0;
    reg signed [`ERROR_BITS:0] exact_error = 0;
    reg [`SQUARES_BITS:0] exact_squares = 0;
    reg [$clog2(`MAX_SAMPLES):0] scored = 0;
    reg wrapped_earlier = 0;  // an idle lane's total runs on, but is restarted before it is used
    wire total_wrapped = wrapped_earlier || total != exact_total;
    always @(posedge clk) begin
        early_product <= multiplied + addend;
        exact_product <= `DEEP_PIPELINE ? early_product : multiplied + addend;
        exact_total <= restart_total ? product : total + product;
        wrapped_earlier <= total_wrapped && !restart_total;
        if (add_output) exact_error <= restart_error ? part : error + part;
        if (add_square) exact_squares <= squares + product[2*DATA-2:0];
        if (add_square) scored <= scored + 1;
        if (clear) {exact_squares, scored} <= 0;
    end

    always @* begin
        if (add_square) assume(scored < `MAX_SAMPLES);
        product_exact: assert(product == exact_product);
        if (check_total) total_exact: assert(!total_wrapped);
        error_exact: assert(error == exact_error);
        if (add_square) square_whole: assert(product[LEFT+DATA-1:2*DATA-1] == 0);
        squares_exact: assert(squares == exact_squares);
    end

`ifdef LEMMAS
    // Lemmas for the induction, themselves proved: the sequencer's order, and how many terms each sum has.
    reg [5*`ERROR_LATENCY-1:0] terms = 0;  // of the error, at each stage of the pipeline
    wire [4:0] issued = terms[4:0];
    wire signed [`ERROR_BITS+5:0] summed = terms[5*`ERROR_LATENCY-1-:5];
    reg live_sample = 0;
    always @(posedge clk) if (valid && ready) live_sample <= sample[2*DATA];
    wire idle = ready && !last;
    wire adding = (a1 || direct) && live_instruction;
    always @(posedge clk) terms <= {terms, !adding ? issued : a1 && section == 0 ? 5'd1 : issued + 5'd1};
    always @* begin
        assert($onehot({b0, b1, a2, a1, direct, square, idle}) && (section < sections || section <= 1));
        assert(last == (a1 && section != 0 && section + 1 >= sections));
        if (direct || square) assert(section == 1);
        if (!square && !a1) assert(live_instruction == live_sample);
        if (idle) assert(section == 0);
        assert(issued <= `MAX_SECTIONS + 1);
        if (live_sample && section != 0) assert(issued <= section + !direct);
        assert(-(summed << (DATA - 1)) <= error && error <= (summed << (DATA - 1)) - summed);
        assert(scored <= `MAX_SAMPLES && squares <= {scored, {(2 * DATA - 2){1'b0}}});
    end
`endif
endmodule
