import math

import numpy as np
import pytest
from scipy.signal import lfilter

from evoiir import EvoiirError
from evoiir.plants import PLANTS, plant_record


@pytest.mark.parametrize("name", [name for name, plant in PLANTS.items() if not plant.equation])
def test_a_record_is_the_transfer_function_from_rest(name):
    record, plant = plant_record(name), PLANTS[name]
    assert len(record) == 1024 and record.at_rest and record.structure == plant.structure
    np.testing.assert_allclose(record.d, lfilter(plant.b, plant.a, record.x), atol=1e-8)


def test_the_fourth_order_sum_is_the_printed_transfer_function():
    np.testing.assert_allclose(PLANTS["thesis-4"].b, [2.0, -2.8, 1.5])
    np.testing.assert_allclose(PLANTS["thesis-4"].a, [1.0, -2.8, 3.42, -2.04, 0.54])


@pytest.mark.parametrize(
    ("name", "b", "a", "nmse"),
    [
        ("bimodal", -0.311, [1, -0.906], 0.2772),
        ("bimodal", 0.114, [1, 0.519], 0.9762),
        ("coloured", -0.23, [1, 1.367, 0.513], 0.9475),
        ("reduced-coloured", 1.213, [1, -1.529, 0.609], 0.0070),
    ],
)
def test_the_minima_have_their_known_depth(name, b, a, nmse):
    x = np.pad(PLANTS[name].colouring, (0, 2000))
    d = PLANTS[name].respond(x)
    assert np.sum((d - lfilter([b], a, x)) ** 2) / np.sum(d**2) == pytest.approx(nmse, abs=2e-4)


def test_the_nonlinear_plant_follows_its_equation():
    record = plant_record("lem-nonlinear", samples=12)
    u, y = [0, 0, *record.x], [0, 0]
    for k in range(2, len(u)):
        ratio = (3 - 0.3 * y[k - 1] * u[k - 2]) / (5 + 0.4 * y[k - 2] * u[k - 1] ** 2)
        logarithm = math.log(abs(1.25 * u[k - 2] ** 2 - 2.5 * u[k] ** 2))
        y.append(ratio**2 + (1.25 * u[k - 1] ** 2 - 2.5 * u[k] ** 2) * logarithm)
    np.testing.assert_allclose(record.d, y[2:])


def test_a_logarithm_of_zero_adds_nothing():
    assert PLANTS["lem-nonlinear"].respond([0.0])[0] == pytest.approx(0.36)


def test_an_unknown_plant_is_refused_with_the_list():
    with pytest.raises(EvoiirError, match=r"no plant 'thesis-5'.*thesis-6"):
        plant_record("thesis-5")
