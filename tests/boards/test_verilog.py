import shutil
import subprocess

import pytest

from evoiir_boards.verilog import COMPONENTS
from evoiir_gateware.spec.frames import ANSWER, HEADER, Header, Operation, encode_frame

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")

BENCH = """
module bench;
  reg clk = 0, rst = 1, rx = 1;
  reg [7:0] request [0:LAST], heard;
  wire tx;
  integer i, j, k;
  evoiir_adapter adapter(.clk(clk), .rst(rst), .rx(rx), .tx(tx));
  always #1 clk = ~clk;
  initial begin
    $readmemh("request.hex", request);
    #100 rst = 0;
    #100 for (i = 0; i <= LAST; i = i + 1) for (j = 0; j < 10; j = j + 1) begin
      rx = {1'b1, request[i], 1'b0} >> j;
      #24;
    end
    #6000 $finish;
  end
  always @(negedge tx) begin
    #12 for (k = 0; k < 8; k = k + 1) #24 heard[k] = tx;
    $write("%h", heard);
  end
endmodule
"""


def test_the_adapter_answers_in_someone_elses_bench(run_cli, tmp_path):
    claim = Header(Operation.CLAIM, session=0x1234, sequence=1)
    request = encode_frame(HEADER.pack(*claim))
    (tmp_path / "request.hex").write_text(request.hex("\n"))
    (tmp_path / "bench.v").write_text(BENCH.replace("LAST", str(len(request) - 1)))
    assert run_cli("build", "--verilog", "--out", "adapter.v").returncode == 0
    subprocess.run(["iverilog", "-o", "bench", "bench.v", "adapter.v"], cwd=tmp_path, check=True)
    heard = subprocess.run(["vvp", "-n", "bench"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert heard.startswith(encode_frame(HEADER.pack(*claim._replace(operation=Operation.CLAIM | ANSWER))).hex())


@pytest.mark.parametrize("component", COMPONENTS[1:])
def test_the_parts_compile_alone(run_cli, tmp_path, component):
    (tmp_path / "part.v").write_text(run_cli("build", "--verilog", component).stdout)
    top = f"evoiir_{component.replace('-', '_')}"
    subprocess.run(["iverilog", "-s", top, "-o", "part", "part.v"], cwd=tmp_path, check=True)
