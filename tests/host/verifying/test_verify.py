import shutil
import sys

import pytest

from evoiir import EvoiirError
from evoiir.verifying import COMPONENTS, verify
from evoiir.verifying.netlist import run_netlist, synthesise
from evoiir_boards import find_preset
from evoiir_sim.benches import benches_of


def test_the_command_passes_every_bench_of_the_default_preset(run_cli, tmp_path):
    finished = run_cli("verify")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    *lines, summary = finished.stdout.splitlines()
    assert {tuple(line.split()[:2]) for line in lines} == {
        ("pass", name) for name in benches_of(find_preset("icebreaker"))
    }
    assert summary == f"{len(lines)} of {len(lines)} checks passed."
    assert not list(tmp_path.iterdir())


def test_the_ice40_netlist_names_itself_and_searches_as_the_model():
    preset = find_preset("icebreaker")
    netlist = synthesise(preset)
    assert netlist.count("\n  SB_MAC16 ") == preset.lanes and "\n  SB_SPRAM256KA " in netlist
    checks = run_netlist(netlist, preset, seed=0, only="a_search_ends|names_itself")
    assert [check.failure for check in checks] == [None, None]


@pytest.mark.parametrize(("name", "mark"), [("it's a.VCD", b" draw $end"), ("waves.fst", b"Icarus Verilog")])
def test_waveforms(tmp_path, name, mark):
    (check,) = verify(["generator"], waves=tmp_path / name)
    content = (tmp_path / name).read_bytes()
    assert not check.failure and mark in content and content.startswith(b"$date") == name.endswith("VCD")
    assert len(list(tmp_path.iterdir())) == 1


def test_the_components_are_listed(run_cli):
    assert [line.split()[0] for line in run_cli("verify", "--list").stdout.splitlines()] == list(COMPONENTS)


@pytest.mark.parametrize(
    ("components", "options", "message"),
    [
        (["lanes"], {}, "no component 'lanes': choose from lane, evaluator"),
        (["i2s"], {}, r"icebreaker \(search\) holds no i2s: choose another with --preset"),
        (["lane"], {"seed": -1}, "the seed must be 0 or more"),
        (["lane"], {"waves": "waves.csv"}, r"\.fst or \.vcd, not as waves\.csv"),
        (["lane"], {"waves": "absent/waves.vcd"}, "the folder absent does not exist"),
        (["lane", "netlist"], {"waves": "waves.vcd"}, "holds one simulation"),
        (["netlist"], {"board": "ulx3s-85f"}, "netlist of ulx3s-85f cannot be simulated"),
    ],
)
def test_a_bad_request_is_refused(components, options, message):
    with pytest.raises(EvoiirError, match=message):
        next(verify(components, **options))


def test_missing_tools_are_named_with_how_to_get_them(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(EvoiirError, match=r"need Icarus Verilog.*apt install iverilog"):
        next(verify())
    with pytest.raises(EvoiirError, match=r"need SymbiYosys and z3.*\[build,verify\]"):
        next(verify(["proofs"]))
    monkeypatch.setitem(sys.modules, "cocotb", None)
    with pytest.raises(EvoiirError, match=r"need cocotb.*`verify` extra"):
        next(verify())
