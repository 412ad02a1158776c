// From any state at all, one zero byte makes the frame receiver the same as one that was just reset, for ever after.
module proof(input clk, input valid, input [7:0] received, input release_frame);
    // No register of the receivers has an initial value. `fresh` is held in reset until `upset` should have recovered.
    reg after_zero = 0, recovered = 0;
    wire full, fresh_full;
    wire [16:0] write, fresh_write;
    wire [54:0] state, fresh_state;
    watched upset(clk, 1'b0, valid, received, release_frame, full, write, state);
    watched fresh(clk, !recovered, valid, received, release_frame, fresh_full, fresh_write, fresh_state);

    // It is given a cycle without a byte after the zero, and any frame that it holds must have been released.
    always @(posedge clk) begin
        if (valid) after_zero <= received == 0;
        if (after_zero && !valid && !full) recovered <= 1;
    end

    always @* if (recovered) begin
        same_frames: assert(full == fresh_full);
        same_contents: assert(write == fresh_write);
    end

`ifdef LEMMAS
    // Lemmas for the induction, themselves proved.
    always @* begin
        if (recovered) assert(state == fresh_state);
        if (after_zero) assert(state[53:0] == 1 && write[7:0] == 0);
    end
`endif
endmodule

// What is written to the frame's memory stands for its contents.
module watched(
    input clk, rst, valid, input [7:0] received, input release_frame, output full, output [16:0] write,
    output [54:0] state
);
    wire started, too_long, whole;
    wire [7:0] run, bits;
    wire [3:0] left;
    wire [31:0] crc;
    dut dut(
        .clk(clk), .rst(rst), .bytes__valid(valid), .bytes__payload(received), .\release (release_frame), .full(full),
        .length(write[7:0]), .\crc.byte (write[15:8]), .\crc.add (write[16]), .started(started), .too_long(too_long),
        .whole(whole), .run(run), .\crc.bits (bits), .\crc.left (left), .\crc.value (crc)
    );
    assign state = {whole, started, too_long, crc, left, left != 0 ? bits : 8'b0, run};
endmodule
