"""The choice of parents. Lower scores are better, and a population has an even size."""

from numba import njit
from numpy.typing import NDArray

from evoiir_gateware.spec.search import LOTTERY_FRACTION_BITS, LOTTERY_MAX_HALVINGS, PROPORTIONAL_PRESSURE
from evoiir_sim.model.xorshift import Generator, covering_mask, draw


@njit(inline="always")
def random_member(generator: Generator, population: int) -> int:
    half_size = population // 2
    mask = covering_mask(half_size - 1)
    while True:
        random = draw(generator)
        if random & mask < half_size:
            return (random >> 31) * half_size + (random & mask)


@njit(cache=True)
def tournament(generator: Generator, scores: NDArray, size: int) -> int:
    """The best of `size` members drawn with replacement. The first drawn wins a tie."""
    winner = random_member(generator, len(scores))
    for _ in range(size - 1):
        rival = random_member(generator, len(scores))
        if scores[rival] < scores[winner]:
            winner = rival
    return winner


@njit(cache=True)
def wins_lottery(generator: Generator, excess: int, pressure: int) -> bool:
    """True with a chance of about 2^-x, where x is the scaled excess of one score over another.

    Each whole unit of x is a coin to be won; the fraction f that remains is won with a chance of 1 - f/2.
    """
    halvings, fraction = divmod(excess << pressure, 1 << LOTTERY_FRACTION_BITS)
    if halvings > LOTTERY_MAX_HALVINGS:
        return False
    for _ in range(halvings):
        if not draw(generator) >> 31:
            return False
    return draw(generator) >> 24 >= fraction >> LOTTERY_FRACTION_BITS - 7


@njit(cache=True)
def proportional(generator: Generator, scores: NDArray, lowest: int) -> int:
    """Roulette on 1/e^4 by stochastic acceptance, which needs no sum of fitnesses."""
    while True:
        member = random_member(generator, len(scores))
        if wins_lottery(generator, scores[member] - lowest, PROPORTIONAL_PRESSURE):
            return member
