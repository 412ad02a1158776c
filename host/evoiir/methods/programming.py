"""Evolutionary programming (thesis, 5.4)."""

from typing import Any

import numpy as np
from numpy.random import Generator

from evoiir.methods.parameters import Count, Positive
from evoiir.methods.selection import positive
from evoiir.methods.space import Space, Steps


def evolutionary_programming(
    space: Space,
    rng: Generator,
    findings: dict[str, Any],
    *,
    population: Count = 50,
    competitions: Count = 10,
    variance: Positive = 1.0,
) -> Steps:
    """Eq. 5.7: a parent's error, times `variance`, is the variance of its mutation."""
    genes = space.random(population, rng)
    costs = yield genes
    while True:
        children = space.gaussian(genes, np.sqrt(variance) * np.sqrt(positive(costs))[:, None], rng)
        genes, costs = np.vstack([genes, children]), np.append(costs, (yield children))
        kept = compete(costs, competitions, rng)[:population]
        findings["population"] = genes, costs = genes[kept], costs[kept]


def meta_programming(
    space: Space,
    rng: Generator,
    findings: dict[str, Any],
    *,
    population: Count = 50,
    competitions: Count = 10,
    sigma: Positive = 0.1,
) -> Steps:
    """Section 5.4.3: each gene carries a standard deviation, which mutates by a Gaussian as wide as itself."""
    genes, sigmas = space.random(population, rng), np.full((population, space.size), sigma)
    costs = yield genes
    while True:
        children = space.gaussian(genes, sigmas, rng)
        child_sigmas = np.minimum(np.abs(sigmas + sigmas * rng.standard_normal(sigmas.shape)), 2.0)
        costs = np.append(costs, (yield children))
        kept = compete(costs, competitions, rng)[:population]
        genes, sigmas, costs = np.vstack([genes, children])[kept], np.vstack([sigmas, child_sigmas])[kept], costs[kept]
        findings["population"] = genes, costs


def compete(costs: np.ndarray, competitions: int, rng: Generator) -> np.ndarray:
    """Eq. 5.8: indices from the most wins to the fewest. Of two with as many wins, the lower cost comes first."""
    rivals = rng.integers(len(costs), size=(len(costs), competitions))
    wins = (costs[:, None] <= costs[rivals]).sum(axis=1)
    return np.lexsort((costs, -wins))
