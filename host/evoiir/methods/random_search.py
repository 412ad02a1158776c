"""Pure random search (thesis, 6.3.1)."""

from numpy.random import Generator

from evoiir.methods.parameters import Count
from evoiir.methods.space import Space, Steps


def random_search(space: Space, rng: Generator, *, population: Count = 50) -> Steps:
    while True:
        yield space.random(population, rng)
