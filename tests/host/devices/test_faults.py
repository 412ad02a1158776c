"""`evoiir adapt` as a process, with the cable pulled."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import evoiir
from evoiir_boards import find_preset
from evoiir_sim.board.serial_port import SimulatedPort

pytest.importorskip("termios")
from evoiir_sim.relay import Faults, Relay

ADAPT = ["adapt", "plant:thesis-4", "--samples", "100", "--no-refine"]


@pytest.fixture
def relay():
    with SimulatedPort(find_preset("icebreaker")) as board, Relay(board) as relay:
        yield relay


@pytest.fixture
def searching(relay, tmp_path):
    """A host whose search would take hours, some generations in."""
    options = ["--evaluations", "50000000", "--device", relay.name, "--out", "best.json"]
    command = [Path(sys.executable).with_name("evoiir"), *ADAPT, *options]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as host:
        while relay.board.cycles < 1_500_000:
            assert host.poll() is None, host.stderr.read()
            time.sleep(0.05)
        heard = relay.requests
        while relay.requests < heard + 6:  # it has then seen and kept a best filter
            assert host.poll() is None, host.stderr.read()
            time.sleep(0.05)
        yield host
        host.kill()


@pytest.mark.parametrize(("mishap", "message"), [(Relay.unplug, "unplugged"), (Relay.reset_board, "was reset")])
def test_the_best_filter_is_saved_when_the_board_goes(relay, searching, tmp_path, mishap, message):
    mishap(relay)
    error = searching.communicate(timeout=300)[1].splitlines()[-1]
    assert searching.returncode == 1
    assert message in error and error.endswith("The best filter so far is saved in best.json")
    saved = evoiir.load(tmp_path / "best.json")
    assert saved.is_stable and saved.train_nmse_db < 0 and saved.evaluations > 0


def test_a_second_host_is_refused_until_the_first_is_killed(relay, searching, run_cli):
    short = [*ADAPT, "--evaluations", "400", "--json", "--device"]
    refused = run_cli(*short, relay.name)
    assert refused.returncode == 1 and "is in use" in refused.stderr and searching.poll() is None

    searching.kill()
    searching.wait()
    relay.faults = Faults(rate=0.001)
    again, clean = (json.loads(run_cli(*short, device).stdout) for device in (relay.name, "model"))
    assert again["fixed"] == clean["fixed"]
    assert again["device"]["population_sha256"] == clean["device"]["population_sha256"]
