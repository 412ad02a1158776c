"""The operators that make a child. A genome is an array of unsigned genes, and `bits` holds their lengths."""

from numba import njit
from numpy.typing import NDArray

from evoiir_gateware.spec.search import CROSSOVER_RATE_BITS, MUTATION_RATE_BITS, Crossover
from evoiir_sim.model.xorshift import Generator, covering_mask, draw


@njit(cache=True)
def seed_genome(generator: Generator, bits: NDArray, start_bits: NDArray, child: NDArray) -> None:
    """Each gene is uniform over the 2^start_bits values in the middle of its range."""
    for gene in range(len(bits)):
        value = sign = 0
        for position in range(bits[gene] - 1, -1, -1):
            bit = draw(generator) >> 31
            if position == bits[gene] - 1:
                sign = bit
            elif position + 1 >= start_bits[gene]:
                bit = 1 - sign
            value = value << 1 | bit
        child[gene] = value


@njit(cache=True)
def difference_child(
    generator: Generator,
    own: NDArray,
    leader: NDArray,
    plus: NDArray,
    minus: NDArray,
    bits: NDArray,
    starts_group: NDArray,
    child: NDArray,
) -> None:
    """own + F (leader - own + plus - minus), with F from 4/8 to 8/8. A gene that would leave its range stays.

    One child in four changes only a random half of its groups, which lets good sections survive a step.
    """
    random = draw(generator)
    eighths, partial = 4 + (random & 3) + (random >> 2 & 1), random >> 3 & 3 == 0
    keep = False
    for gene in range(len(bits)):
        if starts_group[gene]:
            keep = draw(generator) >> 31 == 1 and partial
        moved = own[gene] + (eighths * (leader[gene] - own[gene] + plus[gene] - minus[gene]) + 4 >> 3)
        child[gene] = own[gene] if keep or moved >> bits[gene] else moved


@njit(cache=True)
def draw_cut(generator: Generator, length: int) -> int:
    """How many bits of a string come before a cut: from 1 to length - 1, or 1 for a string too short to cut."""
    while length > 1:
        cut = draw(generator) & covering_mask(length)
        if 0 < cut < length:
            return cut
    return 1


@njit(cache=True)
def bit_string_child(
    generator: Generator,
    mother: NDArray,
    father: NDArray,
    bits: NDArray,
    gray: int,
    crossover: int,
    crossover_rate: int,
    mutation_rate: int,
    child: NDArray,
) -> None:
    """Crossover, then mutation, from each gene's top bit down. The rates are in 256ths and 65,536ths.

    Genes are always stored in binary; with `gray` the operators see their Gray codes.
    """
    crossing = draw(generator) >> 32 - CROSSOVER_RATE_BITS < crossover_rate
    first_cut = second_cut = -1
    if crossover in (Crossover.ONE_POINT.value, Crossover.TWO_POINT.value):
        first_cut = draw_cut(generator, bits.sum())
    if crossover == Crossover.TWO_POINT.value:
        second_cut = draw_cut(generator, bits.sum())
    place, from_father = 0, False
    for gene in range(len(bits)):
        if crossover == Crossover.PER_GENE.value:
            place, from_father, first_cut = 0, False, draw_cut(generator, bits[gene])
        mothers, fathers = mother[gene] ^ (mother[gene] >> 1) * gray, father[gene] ^ (father[gene] >> 1) * gray
        value = 0
        for position in range(bits[gene] - 1, -1, -1):
            random = draw(generator)
            from_father ^= (place == first_cut) != (place == second_cut)
            if crossover == Crossover.UNIFORM.value:
                from_father = random & 1 == 1
            bit = (fathers if crossing and from_father else mothers) >> position & 1
            bit ^= random >> 32 - MUTATION_RATE_BITS < mutation_rate
            value = value << 1 | bit ^ (value & gray)
            place += 1
        child[gene] = value
