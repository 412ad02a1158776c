import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.signal import lfilter

import evoiir
from evoiir.cli.fit import command

X = np.random.default_rng(0).standard_normal(1000)
D = lfilter([0, 0, 0.2, 0.1], [1, -1.2, 0.6], X)


@pytest.fixture(autouse=True)
def record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("record.csv", np.c_[X, D], delimiter=",", header="drive,sense", comments="")


def run(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


def test_the_summary_names_the_columns_the_filter_and_the_errors():
    printed = run("record.csv", "--x", "drive", "--d", "sense", "--out", "model.json").stdout
    for expected in ("drive", "sense", "order 2, parallel, delay 2", "Training", "Validation", "radius 0.774597"):
        assert expected in printed
    np.testing.assert_allclose(evoiir.load("model.json").filter(X), D, atol=1e-9)


def test_json_is_all_that_a_process_prints(run_cli):
    process = run_cli("fit", "record.csv", "--x", "1", "--d", "2", "--json", "--bits", "12", "--holdout", "0")
    content = json.loads(process.stdout)
    assert (content["fixed"]["coefficient_bits"], content["validation_nmse_db"], content["device"]) == (12, None, None)
    assert "sense" in process.stderr


def test_an_impulse_response():
    np.savetxt("h.txt", 0.5 ** np.arange(60))
    assert "order 1" in run("h.txt", "--impulse").stdout


def test_a_named_method_takes_its_parameters():
    options = ("--method", "es-plus", "--set", "structure=cascade", "--order", "2", "--evaluations", "500", "--json")
    content = json.loads(run("record.csv", "--x", "1", "--d", "2", *options).stdout)
    assert (content["method"], content["structure"], content["delay"]) == ("es-plus", "cascade", 2)
    assert content["evaluations"] <= 500


@pytest.mark.parametrize(("option", "message"), [("--order=many", "neither a whole number"), ("--set=5", "KEY=VALUE")])
def test_bad_options_are_explained(option, message):
    outcome = run("record.csv", option)
    assert outcome.exit_code != 0
    assert message in outcome.stderr


def test_the_input_is_not_overwritten():
    with pytest.raises(evoiir.EvoiirError, match="overwrite an input"):
        run("record.csv", "--out", "record.csv")
