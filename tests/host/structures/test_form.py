import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from evoiir import EvoiirError
from evoiir.structures.form import Form
from evoiir.structures.lattice import from_lattice, to_lattice

KINDS = ["parallel", "cascade", "lattice", "direct"]


def run_lattice(k, v, x):
    """The lattice-ladder itself, stage by stage."""
    backward, y = np.zeros(len(v)), []
    for forward in x:
        for m in range(len(k), 0, -1):
            forward -= k[m - 1] * backward[m - 1]
            backward[m] = backward[m - 1] + k[m - 1] * forward
        backward[0] = forward
        y.append(v @ backward)
    return y


def test_a_second_order_lattice_by_hand():
    k, v = to_lattice([1, 2, 3], [1, -0.9, 0.5])
    np.testing.assert_allclose(k, [-0.9 / 1.5, 0.5])
    np.testing.assert_allclose(v, [1 - 3 * 0.5 + 4.7 * 0.6, 2 + 3 * 0.9, 3])


@given(st.lists(st.floats(-0.95, 0.95), min_size=1, max_size=7))
def test_a_lattice_and_its_direct_form_are_one_filter(k):
    rng = np.random.default_rng(0)
    v, x = rng.normal(size=len(k) + 1), rng.normal(size=30)
    b, a = from_lattice(k, v)
    np.testing.assert_allclose(lfilter(b, a, x), run_lattice(k, v, x), atol=1e-8)
    np.testing.assert_allclose(np.concatenate(to_lattice(b, a)), [*k, *v], atol=1e-5)


def test_an_unstable_filter_has_no_lattice():
    with pytest.raises(EvoiirError, match="unstable"):
        to_lattice([1], [1, -1.314, 0.25])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("numerator", ["full", "gain", "unit"])
@pytest.mark.parametrize("order", [1, 2, 5])
def test_the_score_is_that_of_the_returned_filter(kind, numerator, order):
    form, rng = Form(kind, order, numerator), np.random.default_rng(order)
    genes, (x, d) = rng.uniform(form.lower, form.upper, (5, len(form.names))), rng.normal(size=(2, 60))
    filters = [form.filter(row, gain=3) for row in genes]
    assert {model.order for model in filters} == {order}
    expected = [np.mean((d - model.filter(x) / 3)[4:] ** 2) for model in filters]
    np.testing.assert_allclose(form.errors(genes, x, d, unscored=4), expected, rtol=1e-7)


@given(st.sampled_from(KINDS), st.integers(1, 10), st.data())
def test_every_point_of_the_box_is_stable_even_its_corners(kind, order, data):
    form = Form(kind, order)
    gene = st.sampled_from([-1.0, 1.0]) | st.floats(-1, 1).map(lambda value: round(value, 3))
    fractions = data.draw(st.lists(gene, min_size=len(form.names), max_size=len(form.names)))
    assert form.filter(form.upper * fractions).is_stable


def test_a_stable_direct_form_is_left_as_it_is():
    b, a = Form("direct", 2).polynomials(np.array([[0.1, 0.2, 0.3, -1.6, 0.9]]))
    assert (b.tolist(), a.tolist()) == ([[0.1, 0.2, 0.3]], [[1, -1.6, 0.9]])
