"""Crossover and mutation."""

from itertools import product

import numpy as np

from evoiir_gateware.engine.bit_string import BitStringOperator
from evoiir_gateware.engine.ports import EngineSize
from evoiir_gateware.spec.genome import Gene
from evoiir_gateware.spec.preset import Preset
from evoiir_gateware.spec.search import CROSSOVER_RATE_BITS, MUTATION_RATE_BITS, Crossover
from evoiir_sim.benches.draws import Draws
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.benches.operator_driver import lengths_of, make_child, random_parents
from evoiir_sim.benches.stimuli import mixed_genes
from evoiir_sim.model.variation import bit_string_child
from evoiir_sim.model.xorshift import draw


def design(preset: Preset) -> BitStringOperator:
    return BitStringOperator(EngineSize.of(preset))


async def _compare(
    bench: Bench, draws: Draws, genes: tuple[Gene, ...], gray: int, crossover: int, crossing: int, mutation: int
) -> None:
    lengths, expected = lengths_of(genes), np.zeros(len(genes), np.int64)
    _, father, mother, _ = parents = random_parents(bench, genes)
    bit_string_child(draws.model, mother, father, lengths, gray, int(crossover), crossing, mutation, expected)
    settings = {"genome_bits": lengths.sum(), "gray": gray, "crossover": crossover, "crossover_rate": crossing}
    bench.set(settings=settings, mutation_rate=mutation)
    child, cycles = await make_child(bench, genes, parents)
    assert child == expected.tolist() and draws.in_step, settings
    if crossover != Crossover.PER_GENE:
        assert set(cycles) == {2 * bench.preset.format.coefficient_bits}


@check
async def every_crossover_and_code_as_the_model_at_two_cycles_a_bit(bench: Bench) -> None:
    draws, rates = Draws(bench), [(256, 0), (205, 5000), (0, 0xFFFF)]
    for gray, crossover, (crossing, mutation) in product((0, 1), Crossover, rates):
        genes = mixed_genes(bench.random, bench.preset.format.coefficient_bits, 3)
        await _compare(bench, draws, genes, gray, crossover, crossing, mutation)


@check
async def rates_at_the_very_value_that_is_drawn(bench: Bench) -> None:
    draws, genes = Draws(bench), (Gene(0, bench.preset.format.coefficient_bits),)
    for above in (0, 1) * 4:
        ahead = draws.model.copy()
        crossing = draw.py_func(ahead) >> 32 - CROSSOVER_RATE_BITS
        mutation = draw.py_func(ahead) >> 32 - MUTATION_RATE_BITS
        await _compare(
            bench, draws, genes, 0, Crossover.UNIFORM, int(crossing + above), int(min(mutation + above, 0xFFFF))
        )


@check
async def shortest_and_longest_genomes(bench: Bench) -> None:
    draws = Draws(bench)
    for bits, crossover in product((0, 1, 2), Crossover):
        await _compare(bench, draws, (Gene(0, bits),), 0, crossover, 256, 5000)
    longest = (Gene(0, bench.preset.format.coefficient_bits),) * (1 + 4 * bench.preset.max_sections)
    await _compare(bench, draws, longest, 1, Crossover.TWO_POINT, 256, 5000)
