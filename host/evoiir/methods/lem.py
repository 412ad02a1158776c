"""The Learnable Evolution Model of Coletti et al., and the two genetic algorithms that they compare it with.

The paper does not define GA1 and GA2. Here both are generational and elitist, with fitness 1 / error and Gaussian
mutation, and GA2 adds uniform crossover. LEM's Darwinian mode is GA2.
"""

from collections import deque
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from evoiir.methods.parameters import Count, Fraction, NotNegative, Population, Probability, Within
from evoiir.methods.rules import learn_rules
from evoiir.methods.selection import select
from evoiir.methods.space import Space, Steps

Share = Annotated[float, Within(0, 0.5, open=True)]


def real_ga(
    space: Space,
    rng: Generator,
    findings: dict[str, Any],
    *,
    population: Population = 60,
    crossover_rate: Probability = 0.8,
    mutation: Probability | None = None,
    step: Fraction = 0.03,
) -> Steps:
    """By default one gene of each child mutates, on average."""
    genes = space.random(population, rng)
    costs = yield genes
    while True:
        children = breed(genes, costs, space, rng, crossover_rate, mutation, step)
        findings["population"] = genes, costs = _joined(
            genes, costs, costs.argmin(0, keepdims=True), children, (yield children)
        )


def learnable_evolution(
    space: Space,
    rng: Generator,
    findings: dict[str, Any],
    *,
    population: Population = 60,
    crossover_rate: Probability = 0.8,
    mutation: Probability | None = None,
    step: Fraction = 0.03,
    gen_length: Count = 3,
    gen_threshold: Probability = 0.01,
    learn_length: Count = 3,
    learn_threshold: Probability = 0.01,
    high: Share = 0.3,
    low: Share = 0.3,
    beam: Annotated[int, Within(1, 100)] = 3,
    margin: NotNegative = 0.25,
) -> Steps:
    """A mode goes on while its last `length` generations lower the best cost by the fraction `threshold`."""
    learned = findings["rules"] = []
    findings["learning_phases"] = 0
    genes = space.random(population, rng)
    costs = yield genes
    learning, recent, generation = False, deque([float(costs.min())], gen_length + 1), 1
    while True:
        if learning:
            ranked = costs.argsort(kind="stable")
            kept = ranked[: max(int(high * population), 1)]
            rules = learn_rules(genes[kept], genes[ranked[-max(int(low * population), 1) :]], space, beam, margin)
            learned.append((generation, rules))
            children = rules.sample(population - len(kept), rng)
        else:
            kept = costs.argmin(0, keepdims=True)
            children = breed(genes, costs, space, rng, crossover_rate, mutation, step)
        findings["population"] = genes, costs = _joined(genes, costs, kept, children, (yield children))
        generation += 1
        recent.append(float(costs.min()))
        if len(recent) == recent.maxlen and stalled(
            recent[0], recent[-1], learn_threshold if learning else gen_threshold
        ):
            learning = not learning
            findings["learning_phases"] += learning
            recent = deque([recent[-1]], (learn_length if learning else gen_length) + 1)


def stalled(before: float, now: float, threshold: float) -> bool:
    return now == before or before - now < threshold * abs(before)


def breed(
    genes: np.ndarray,
    costs: np.ndarray,
    space: Space,
    rng: Generator,
    crossover_rate: float,
    mutation: float | None,
    step: float,
) -> np.ndarray:
    """Children to replace all but the best."""
    count = len(genes) - 1
    first, second = genes[select(costs, 2 * count, rng, power=1)].reshape(2, count, -1)
    swapped = (rng.random((count, 1)) < crossover_rate) & (rng.random(first.shape) < 0.5)
    mutated = rng.random(first.shape) < (1 / space.size if mutation is None else mutation)
    return space.gaussian(np.where(swapped, second, first), step * mutated, rng)


def _joined(
    genes: np.ndarray, costs: np.ndarray, kept: np.ndarray, children: np.ndarray, child_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([genes[kept], children]), np.concatenate([costs[kept], child_costs])
