"""Ingber's very fast simulated reannealing (thesis, 7.4)."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from evoiir.methods.annealing import acceptance
from evoiir.methods.parameters import Count, Fraction
from evoiir.methods.space import Space, Steps

_COLDEST = 1e-18  # a smaller step changes no gene
_PROBE = 1e-3


def reanneal(
    space: Space,
    rng: Generator,
    findings: dict[str, Any],
    *,
    ratio: Fraction = 1e-5,
    ratio_after: Count = 100,
    period: Count = 100,
) -> Steps:
    """Temperatures fall to `ratio` of their start in `ratio_after` moves, and are rescaled after `period` accepted."""
    rate = -math.log(ratio) / ratio_after ** (1 / space.size)
    best = point = space.random(1, rng)
    (cost,) = (yield point).tolist()
    best_cost, times, accepted = cost, np.zeros(space.size), 0
    hottest = abs(cost) if math.isfinite(cost) else 1.0
    while True:
        controls = temperatures(times, rate, space.size)
        moved = space.perturb(point, partial(_draw, controls, rng))
        (moved_cost,) = (yield moved).tolist()
        times += 1
        if rng.random() < acceptance(moved_cost, cost, hottest * math.exp(-rate * accepted ** (1 / space.size))):
            point, cost, accepted = moved, moved_cost, accepted + 1
            findings["population"] = point, np.array([cost])
            if cost < best_cost:
                best, best_cost = point, cost
            if accepted % period == 0 and math.isfinite(best_cost):
                inward = np.where(best[0] < space.lower + space.radius, _PROBE, -_PROBE) * space.radius
                sensitivities = np.abs((yield best + np.diag(inward)) - best_cost)
                if rate and 0 < sensitivities.max() < math.inf:
                    times = rescaled_times(controls, sensitivities, rate)


def temperatures(times: np.ndarray, rate: float, dimensions: int) -> np.ndarray:
    """Eq. 7.7, from a start of 1."""
    return np.maximum(np.exp(-rate * times ** (1 / dimensions)), _COLDEST)


def step(uniform: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """The inverse of eq. 7.6's distribution function: a fraction of the range, from -1 to 1."""
    return np.copysign(controls * ((1 + 1 / controls) ** np.abs(2 * uniform - 1) - 1), uniform - 0.5)


def rescaled_times(controls: np.ndarray, sensitivities: np.ndarray, rate: float) -> np.ndarray:
    """Each gene gets hotter by as much as the cost is less sensitive to it than to the most sensitive one."""
    relative = sensitivities / sensitivities.max()
    return (np.log(np.maximum(relative / controls, 1.0)) / rate) ** len(controls)


def _draw(controls: np.ndarray, rng: Generator) -> np.ndarray:
    return 2 * step(rng.random(len(controls)), controls)  # eq. 7.8 multiplies by the range, which is two radii
