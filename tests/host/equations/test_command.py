import json

import pytest


def test_the_nonlinear_plant_brings_its_equation(run_cli):
    process = run_cli("fit", "plant:lem-nonlinear", "--samples", 200, "--range", "-5:5", "--range", "b=0:1", "--json")
    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout)["coefficients"] == pytest.approx(
        {"a": -0.3, "b": 0.4, "c": 1.25, "d": -2.5}, 1e-3
    )


def test_an_option_for_filters_is_refused_with_an_equation(run_cli):
    process = run_cli("fit", "plant:bimodal", "--equation", "a*x[k]", "--bits", 8)
    assert process.returncode == 1 and "--bits is for linear filters" in process.stderr
