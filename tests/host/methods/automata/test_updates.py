from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoiir import EvoiirError
from evoiir.methods import Search, minimise
from evoiir.methods.automata import updates
from evoiir.methods.automata.environment import Environment
from evoiir.methods.automata.hybrid import adapt_numerator
from evoiir.methods.automata.single import Estimates
from evoiir.methods.automata.teams import reward_path

P_MODEL = ["l-rp", "l-rep", "l-ri", "discretised", "estimator", "pursuit", "discretised-pursuit"]
SINGLE = [*P_MODEL, "s-l-ri", "s-estimator", "relative-reward"]


@pytest.mark.parametrize(
    ("rule", "arguments", "expected"),
    [
        (updates.reward, (1, 0.1), [0.45, 0.37, 0.18]),
        (updates.penalise, (1, 0.1), [0.5, 0.27, 0.23]),
        (updates.reward_in_steps, (1, 0.15, 0.15), [0.35, 0.5, 0.15]),
        (updates.reward_in_steps, (1, 0.25, 0.0), [0.25, 0.75, 0.0]),
        (updates.penalise_in_steps, (1, 0.05), [0.55, 0.2, 0.25]),
        # Action 0 gives 0.1 * 0.4 * 0.5, and action 2 gets 0.1 * 0.3 * 0.3 / 2 * (1 - 0.2).
        (updates.follow_estimates, (1, np.array([0.2, 0.6, 0.9]), 0.1), [0.48, 0.3164, 0.2036]),
        (updates.follow_relative_rewards, (np.array([0.5, 1.0, 0.2]), 0.1, 0.01), [0.45, 0.43, 0.12]),
        (updates.follow_relative_rewards, (np.array([0.5, 1.0, 0.2]), 0.1, 0.15), [0.45, 0.35, 0.2]),
    ],
)
def test_a_rule_gives_the_values_of_its_equation(rule, arguments, expected):
    p = np.array([0.5, 0.3, 0.2])
    rule(p, *arguments)
    np.testing.assert_allclose(p, expected, atol=1e-15)


def test_actions_are_chosen_by_their_probabilities():
    assert [updates.choose(np.array([0.5, 0.0, 0.3, 0.2]), u) for u in (0, 0.49, 0.5, 0.79, 0.81)] == [0, 0, 2, 2, 3]


def test_estimates_count_rewards():
    estimates = Estimates(2)
    for rewarded in (True, False, True, True):
        estimates.count(1, rewarded)
    np.testing.assert_allclose(estimates.values, [0, 0.75])


@pytest.mark.parametrize(("averaging", "last"), [(True, [True, False]), (False, [False, True])])
def test_the_action_with_the_lowest_error_is_rewarded(averaging, last):
    environment = Environment(averaging)
    steps = [("a", 1.0), ("b", 3.0), ("a", 4.0), ("b", 3.0)]  # a's mean is then 2.5, and its latest 4
    assert [environment.rewards(*step) for step in steps] == [True, False, *last]


@pytest.mark.parametrize(("normalisation", "expected"), [("old", [1, 0, 0.75]), ("new", [1, np.exp(-16), np.exp(-1)])])
def test_the_normalisations(normalisation, expected):
    environment = Environment(True)
    strengths = [environment.strength(action, error, normalisation) for action, error in enumerate([1.0, 5.0, 2.0])]
    np.testing.assert_allclose(strengths, expected)


def test_the_s_model_moves_toward_an_action_by_its_reward():
    search = Search("s-l-ri", [0], [1], parameters={"levels": 2, "reward": 0.1})
    p = search.findings["probabilities"]
    first = int(search.ask()[0, 0] > 0.5)
    search.tell([1.0])
    assert p[first] == pytest.approx(0.55)
    while int(search.ask()[0, 0] > 0.5) == first:
        search.tell([1.0])
    before = p[first]
    search.tell([2.0])
    assert p[first] == pytest.approx(before * (1 - 0.1 * np.exp(-1)))


def test_the_discretised_step_is_one_over_actions_times_resolution():
    search = Search("discretised", [0], [1], parameters={"levels": 4, "resolution": 5})
    search.tell([1.0])
    np.testing.assert_allclose(sorted(search.findings["probabilities"]), [0.2, 0.2, 0.2, 0.4])


@pytest.mark.parametrize("method", SINGLE)
@given(costs=st.lists(st.floats(-10, 10) | st.just(np.inf), min_size=1, max_size=40), rate=st.floats(0.001, 1))
def test_probabilities_stay_in_the_simplex(method, costs, rate):
    wanted = {"levels": 2, "reward": rate, "rate": rate, "resolution": int(1 / rate)}
    wanted["penalty"] = rate > 0.5 if method == "discretised" else rate / 2
    known = Search(method, [0], [1]).method.parameters
    search = Search(method, [0, 0], [1, 1], parameters={key: wanted[key] for key in wanted.keys() & known.keys()})
    p = search.findings["probabilities"]
    for cost in costs:
        search.tell([cost])
        assert p.min() >= -1e-15 and p.sum() == pytest.approx(1)


@pytest.mark.parametrize("method", SINGLE)
def test_an_automaton_comes_to_favour_the_best_action(method):
    search = minimise(lambda x: 2 * abs(x[0] - 0.6), [0], [1], method, evaluations=3000, parameters={"levels": 4})
    assert search.findings["probabilities"].argmax() == 2


def test_a_hierarchy_moves_its_leaves_as_one_automaton_would():
    tree, flat, leaves = defaultdict(lambda: np.full(3, 1 / 3)), np.full(9, 1 / 9), list(product(range(3), repeat=2))
    for leaf in (4, 4, 0, 5):
        reward_path(tree, leaves[leaf], 0.2)
        updates.reward(flat, leaf, 0.2)
    np.testing.assert_allclose([tree[()][i] * tree[(i,)][j] for i, j in leaves], flat)


@pytest.mark.parametrize(
    ("method", "parameters"),
    [("hierarchical", {}), ("automata-game", {}), ("automata-game", {"scheme": "l-ri", "rate": 0.02})],
)
def test_a_team_settles_on_the_best_cell(method, parameters):
    search = minimise(lambda x: np.sum((x - [0.25, 0.85]) ** 2), [0, 0], [1, 1], method, parameters=parameters)
    np.testing.assert_allclose(search.leader, [0.25, 0.85])


def test_too_many_actions_are_refused_with_a_way_out():
    with pytest.raises(EvoiirError, match="automata-game"):
        Search("l-ri", np.zeros(9), np.ones(9), parameters={"levels": 10})


def test_the_hybrids_numerator_takes_lms_steps_on_the_filtered_input():
    b = np.zeros(1)  # x / A is 1, 0.5, whose power is 0.625
    error = adapt_numerator(b, np.array([1, -0.5]), np.array([1.0, 0.0]), np.array([2.0, 1.0]), 0, 0.125)
    assert (b[0], error) == pytest.approx((0.4 + 0.2 * 0.8 * 0.5, (4 + 0.64) / 2))
