"""How a genetic algorithm chooses parents (thesis, 5.2.2 and 6.3.1)."""

from typing import Literal

import numpy as np
from numpy.random import Generator

Selection = Literal["proportional", "remainder", "ranking"]


def positive(costs: np.ndarray) -> np.ndarray:
    """The papers' formulas take errors, so negative costs are raised until the lowest has changed its sign."""
    costs = np.minimum(np.maximum(costs, -1e300), 1e300)
    return np.maximum(costs - 2 * min(costs.min(), 0.0), 1e-300)


def shares(costs: np.ndarray, power: float) -> np.ndarray:
    """Eq. 5.2 with the fitness 1 / e^power of eq. 6.2."""
    errors = positive(costs)
    fitness = (errors.min() / errors) ** power
    return fitness / fitness.sum()


def select(
    costs: np.ndarray, count: int, rng: Generator, how: Selection = "proportional", power: float = 4, best: int = 1
) -> np.ndarray:
    """The indices of `count` parents, in random order. Ranking gives equal shares to the `best` few."""
    if how == "proportional":
        return _roulette(shares(costs, power), count, rng)
    if how == "ranking":
        return rng.permutation(np.resize(costs.argsort(kind="stable")[:best], count))
    fractions, whole = np.modf(count * shares(costs, power))
    certain = np.repeat(np.arange(len(costs)), whole.astype(int))
    return rng.permutation(np.append(certain, _roulette(fractions, count - len(certain), rng)))


def _roulette(weights: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    edges = weights.cumsum()
    return edges[:-1].searchsorted(edges[-1] * rng.random(count), side="right")
