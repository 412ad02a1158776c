"""Classical and fast simulated annealing (thesis, 7.2, 7.3 and 7.6)."""

import math
from itertools import cycle
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from evoiir.methods.parameters import Count, Fraction, Positive
from evoiir.methods.space import Space, Steps

Schedule = Literal["geometric", "logarithmic", "reciprocal"]


def anneal(
    cauchy: bool,
    space: Space,
    rng: Generator,
    findings: dict[str, Any],
    *,
    temperature: Positive = 1000.0,
    cooling: Fraction = 0.9,
    schedule: Schedule = "geometric",
    homogeneous: bool = True,
    chain: Count = 50,
    step: Fraction = 0.1,
    shrinking: bool = False,
) -> Steps:
    """Moves one gene at a time by eq. 7.10.

    The homogeneous form cools after every `chain` accepted moves, the other after every move. If `shrinking`, a
    temperature below 1 is also the Cauchy step's scale (eq. 7.4) or the Gaussian step's variance (eq. B.4).
    """
    draw = rng.standard_cauchy if cauchy else rng.standard_normal
    point = space.random(1, rng)
    (cost,) = (yield point).tolist()
    control, coolings, accepted = temperature, 0, 0
    for i, (lower, upper) in cycle(enumerate(zip(space.lower.tolist(), space.upper.tolist(), strict=True))):
        size = step * (upper - lower) / 2 * (min(control, 1.0) ** (1 if cauchy else 0.5) if shrinking else 1)
        while not lower <= (gene := point[0, i] + size * draw()) <= upper:
            pass
        moved = point.copy()
        moved[0, i] = gene
        (moved_cost,) = (yield moved).tolist()
        if rng.random() < acceptance(moved_cost, cost, control):
            point, cost, accepted = moved, moved_cost, accepted + 1
            findings["population"] = point, np.array([cost])
        if not homogeneous or accepted == chain:
            coolings, accepted = coolings + 1, 0
            control = cooled(temperature, coolings, schedule, cooling)


def acceptance(new: float, old: float, temperature: float) -> float:
    """The Metropolis criterion (eq. B.5)."""
    if new <= old:
        return 1.0
    return math.exp((old - new) / temperature) if temperature else 0.0


def cooled(start: float, coolings: int, schedule: Schedule, cooling: float) -> float:
    """Eq. 7.2, 7.3 or 7.5, each counted so that it begins at `start`."""
    if schedule == "geometric":
        return start * cooling**coolings
    return start / (math.log(coolings + math.e) if schedule == "logarithmic" else coolings + 1)
