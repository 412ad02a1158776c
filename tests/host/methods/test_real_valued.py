"""Evolution strategies, evolutionary programming, annealing and LEM."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoiir.methods import Search, minimise, reannealing
from evoiir.methods.annealing import acceptance, cooled
from evoiir.methods.programming import compete
from evoiir.methods.rules import learn_rules
from evoiir.methods.space import Space
from evoiir.methods.strategies import draw_steps, mutate_sigmas, one_fifth_rule, recombine


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_one_fifth_rule():
    assert [one_fifth_rule(0.1, successes, 20, 0.8) for successes in (3, 4, 5)] == pytest.approx([0.08, 0.1, 0.125])


@pytest.mark.parametrize(
    ("how", "values", "most_in_a_child"),
    [
        ("none", {0, 10, 100}, 1),
        ("discrete", {0, 10, 100}, 2),
        ("global-discrete", {0, 10, 100}, 3),
        ("intermediate", {0, 5, 10, 50, 55, 100}, 1),
        ("global-intermediate", {0, 5, 10, 50, 55, 100}, 3),
    ],
)
def test_recombination(how, values, most_in_a_child, rng):
    children = recombine(np.repeat([[0.0], [10.0], [100.0]], 12, axis=1), 100, how, rng)
    assert set(children.ravel()) == values
    assert max(len(set(child)) for child in children) == most_in_a_child


def test_step_sizes_mutate_log_normally(rng):
    logarithms = np.log(mutate_sigmas(np.full(20_000, 0.01), 0.3, rng) / 0.01)
    assert (logarithms.mean(), logarithms.std()) == pytest.approx((0, 0.3), abs=0.01)


def test_an_angle_turns_the_mutation_ellipse(rng):
    steps = draw_steps(np.tile([2.0, 1.0], (50_000, 1)), np.full((50_000, 1), np.pi / 4), rng)
    np.testing.assert_allclose(np.cov(steps.T), [[2.5, 1.5], [1.5, 2.5]], atol=0.05)


@pytest.mark.parametrize(("method", "leader"), [("es-plus", 1.0), ("es-comma", 2.0)])
def test_only_a_plus_strategy_keeps_its_parents(method, leader):
    search = Search(method, [0, 0], [1, 1], parameters={"correlated": True})
    search.tell(np.full(40, 1.0))
    search.tell(np.full(40, 2.0))
    assert search.leader_cost == leader


def test_a_better_child_replaces_the_worst_of_mu_parents():
    search = Search("es-mu-plus-one", [0], [1], parameters={"parents": 3})
    for costs in ([1, 5, 3], [2], [4]):
        search.tell(costs)
    assert search.findings["population"][1].tolist() == [1, 2, 3]


def test_the_error_is_the_variance_of_a_programs_mutation():
    search = Search("ep", [-1], [1], parameters={"population": 4000})
    parents = search.ask()
    search.tell(np.full(4000, 1e-4))
    assert np.std(search.ask() - parents) == pytest.approx(0.01, rel=0.05)


def test_many_competitions_rank_by_cost_and_the_best_always_wins(rng):
    costs = np.array([3.0, 1.0, 4.0, 2.0])
    assert compete(costs, 1000, rng).tolist() == [1, 3, 0, 2]
    rankings = {tuple(compete(costs, 1, rng)) for _ in range(100)}
    assert len(rankings) > 1 and {ranking[0] for ranking in rankings} == {1}


def test_the_metropolis_criterion():
    cases = [(1, 2, 5), (3, 2, 0.5), (3, 2, 0), (np.inf, 2, 1), (np.inf, np.inf, 1)]
    assert [acceptance(*case) for case in cases] == pytest.approx([1, np.exp(-2), 0, 0, 1])


def test_the_cooling_schedules():
    cooling = [cooled(1000, 3, schedule, 0.9) for schedule in ("geometric", "logarithmic", "reciprocal")]
    assert cooling == pytest.approx([729, 1000 / np.log(3 + np.e), 250])


@pytest.mark.parametrize(("method", "median"), [("annealing", 0.6745), ("fast-annealing", 1.0)])
def test_annealing_moves_one_gene_at_a_time_by_its_distribution(method, median):
    search = Search(method, [-1, -1], [1, 1], evaluations=4001, parameters={"step": 1e-4})
    start, moves = search.ask(), []
    search.tell([0.0])
    while not search.done:
        moves.append((search.ask() - start)[0])
        search.tell([np.inf])
    assert not np.any([np.array(moves)[0::2, 1], np.array(moves)[1::2, 0]])
    assert np.median(np.abs(moves).max(axis=1)) == pytest.approx(1e-4 * median, rel=0.07)


@pytest.mark.parametrize(("homogeneous", "kept"), [(True, 1.0), (False, 0.0)])
def test_only_the_inhomogeneous_form_cools_on_refused_moves(homogeneous, kept):
    search = Search("annealing", [0], [1], parameters={"homogeneous": homogeneous})
    for cost in (0, 0, *[np.inf] * 200, 1):
        search.tell([cost])
    assert search.leader_cost == kept


def test_reannealings_steps_have_the_density_of_its_equation():
    uniform, control = np.array([0.1, 0.4, 0.55, 0.95]), np.full(4, 0.01)
    y = reannealing.step(uniform, control)
    slope = (reannealing.step(uniform + 1e-7, control) - y) / 1e-7
    np.testing.assert_allclose(1 / slope, 1 / (2 * (np.abs(y) + 0.01) * np.log(101)), rtol=1e-5)
    np.testing.assert_allclose(reannealing.step(np.array([0, 0.5, 1]), control[:3]), [-1, 0, 1])


def test_reannealing_heats_the_insensitive_genes():
    controls = reannealing.temperatures(np.full(3, 8.0), 2.0, 3)
    np.testing.assert_allclose(controls, np.exp(-4))
    times = reannealing.rescaled_times(controls, np.array([10.0, 1.0, 0.0]), 2.0)
    np.testing.assert_allclose(reannealing.temperatures(times, 2.0, 3), [np.exp(-4), 10 * np.exp(-4), 1])


def test_rules_for_two_clusters_by_hand():
    good, bad = np.array([[1.0], [2.0], [9.0]]), np.array([[4.0], [7.0]])
    rules = learn_rules(good, bad, Space([0], [10], ["a"]), margin=0.1)
    assert str(rules) == "[a = 0.2..2.5] covers 2\n[a = 8.2..9.8] covers 1"


@given(st.integers(1, 5), st.integers(1, 20), st.integers(1, 4), st.integers(0, 1000))
def test_rules_cover_all_the_good_and_none_of_the_bad(genes, count, beam, seed):
    rng, space = np.random.default_rng(seed), Space(np.zeros(genes), np.ones(genes))
    good, bad = space.random(count, rng), space.random(count, rng)
    rules = learn_rules(good, bad, space, beam)
    assert rules.covers(good).all() and not rules.covers(bad).any()
    assert rules.support.sum() == count and rules.covers(rules.sample(20, rng)).all()


def test_lem_turns_to_learning_when_it_stalls_and_breeds_from_its_rules():
    search = Search("lem", [0, 0], [1, 1])
    for _ in range(4):
        assert not search.findings["rules"]
        search.tell(np.ones(len(search.ask())))
    [(generation, rules)] = search.findings["rules"]
    assert generation == 4 and len(search.ask()) == 42 and rules.covers(search.ask()).all()


@pytest.mark.parametrize(("method", "mixes"), [("ga1", False), ("ga2", True)])
def test_only_ga2_crosses(method, mixes):
    seen = []
    minimise(
        lambda x: seen.append(tuple(x)) or 1.0, [0, 0], [1, 1], method, evaluations=119, parameters={"mutation": 0}
    )
    assert bool(set(seen[60:]) - set(seen[:60])) == mixes
