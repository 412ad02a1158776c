import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import evoiir
from evoiir.cli.adapt import command
from evoiir.devices.link import LinkError
from evoiir.devices.model import ModelDevice

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


def test_json_is_alone_on_standard_output_and_the_summary_says_who_bred(run_cli, tmp_path):
    done = run_cli("adapt", "plant:thesis-4", "--device", "model", "--json", "--out", "filter.json")
    content = json.loads(done.stdout)
    assert content == json.loads((tmp_path / "filter.json").read_text())
    assert content["device"]["kind"] == "model" and content["device"]["cycles"] is None
    assert content["validation_nmse_db"] < -50 and content["fixed"]["coefficient_bits"] == 16
    assert "the chip bred and scored" in done.stderr and "Headroom" in done.stderr


@posix_only
def test_the_bar_shows_the_error_and_ctrl_c_saves_the_best_so_far(tmp_path):
    ours, theirs = os.openpty()
    arguments = ["adapt", "plant:thesis-4", "--device", "model", "--evaluations", "100000000", "--out", "filter.json"]
    with subprocess.Popen(
        [Path(sys.executable).with_name("evoiir"), *arguments],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        os.close(theirs)
        shown = b""
        while b"evaluations, NMSE -" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        summary = process.communicate()[0]
    os.close(ours)
    assert process.returncode == 0 and b"Interrupted after" in summary
    assert evoiir.load(tmp_path / "filter.json").evaluations < 10**8


def test_a_lost_board_is_an_error_and_its_best_filter_is_saved(tmp_path, monkeypatch):
    def lost(self):
        raise LinkError("the board was reset")

    monkeypatch.setattr(ModelDevice, "outcome", lost)
    done = CliRunner().invoke(command, ["plant:thesis-4", "--device", "model", "--out", str(tmp_path / "filter.json")])
    assert "the board was reset" in str(done.exception) and "so far is saved in" in str(done.exception)
    assert evoiir.load(tmp_path / "filter.json").train_nmse_db < -40


ROWS = [f"{x:.3f},{d:.3f}" for x, d in np.random.default_rng(0).standard_normal((100, 2))]


@pytest.mark.parametrize(
    "rows, options, cause",
    [
        ([*ROWS[:50], "nan,1", *ROWS[50:]], [], "is nan"),
        ([f"1,{d}" for d in range(100)], [], "constant"),
        ([], [], "no "),
        ([*ROWS, "1,", "2,"], [], "102"),
        (ROWS[:5], [], "too few"),
        (ROWS[:12], ["--order", "10"], "too few"),
        (ROWS, ["--order", "40"], "up to order 14"),
        (ROWS, ["--population", "128"], "from 4 to 64"),
        (ROWS, ["--device", "modle"], "there is no port modle"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_old_result(tmp_path, monkeypatch, rows, options, cause):
    monkeypatch.chdir(tmp_path)
    Path("record.csv").write_text("\n".join(["x,d", *rows]) + "\n")
    Path("filter.json").write_text("old")
    done = CliRunner().invoke(command, ["record.csv", "--out", "filter.json", *options])
    assert isinstance(done.exception, evoiir.EvoiirError) and cause in str(done.exception)
    assert "\n" not in str(done.exception) and Path("filter.json").read_text() == "old"


def test_a_result_is_saved_without_out_and_replaces_nothing(run_cli, tmp_path):
    earlier = tmp_path / "plant-bimodal.filter.json"
    earlier.write_text("earlier")
    finished = run_cli("adapt", "plant:bimodal", "--device", "model")
    assert "plant-bimodal-2.filter.json" in finished.stdout
    assert evoiir.load(tmp_path / "plant-bimodal-2.filter.json").fixed is not None
    assert earlier.read_text() == "earlier"
