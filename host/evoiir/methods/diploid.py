"""A genetic algorithm with diploidy and dominance (thesis, 8.2.1), which can remember solutions that it does not show.

The thesis gives no scheme, so this is Hollstien's triallelic one. A chromosome is a string of values and a string of
dominance marks: a marked 1 dominates 0, and 0 dominates an unmarked 1.
"""

from typing import Literal

import numpy as np
from numpy.random import Generator

from evoiir.methods.parameters import NotNegative, Population, Probability
from evoiir.methods.selection import select
from evoiir.methods.space import Space, Steps
from evoiir.methods.strings import Bits, Crossover, Strings


def diploid(
    space: Space,
    rng: Generator,
    *,
    population: Population = 50,
    bits: Bits = 14,
    coding: Literal["binary", "gray"] = "binary",
    crossover: Crossover = "one-point",
    crossover_rate: Probability = 0.8,
    mutation: Probability = 0.075,
    power: NotNegative = 4.0,
) -> Steps:
    code, count = Strings(space.size, bits, coding == "gray", crossover, rng), 2 * population
    values, marks = code.random(count), code.random(count)  # rows 2i and 2i + 1 are individual i's chromosomes
    while True:
        costs = yield code.decode(expressed(values, marks), space)
        # Each parent hands on one chromosome: either of its own, crossed with the other.
        first = 2 * select(costs, count, rng, power=power) + rng.integers(2, size=count)
        swaps = code.swaps(count, crossover_rate)
        values, marks = (
            code.mutate(part[first] & ~swaps | part[first ^ 1] & swaps, mutation) for part in (values, marks)
        )


def expressed(values: np.ndarray, marks: np.ndarray) -> np.ndarray:
    dominant = values & marks
    return values[0::2] & values[1::2] | dominant[0::2] | dominant[1::2]
