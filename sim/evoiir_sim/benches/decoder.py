"""From genes to coefficients."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from evoiir_gateware.filtering.decoder import Decoder
from evoiir_gateware.spec.genome import K2
from evoiir_gateware.spec.preset import Preset
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.benches.stimuli import edgy_words
from evoiir_sim.model.decoding import decode


def design(preset: Preset) -> Decoder:
    return Decoder(preset)


async def _compare(bench: Bench, genome: NDArray) -> None:
    width, member = bench.preset.format.coefficient_bits, bench.integer(0, bench.preset.max_population - 1)
    expected = np.zeros(len(genome), np.int32)
    decode(genome.astype(np.int64), np.zeros(len(genome), np.int64), width, expected)
    for index, value in enumerate(genome):
        bench.set(genes__valid=1, genes__payload={"value": value, "index": index, "member": member})
        cycles = await bench.until("genes__ready")
        assert bench["coefficient"] == {"slot": index, "member": member, "value": expected[index], "valid": 1}
        assert cycles == (2 + width if index and (index - 1) % 4 >= K2 else 2)
        bench.set(genes__valid=0)
        while bench.chance(0.3):
            await bench.tick()
            assert not bench["coefficient"]["valid"]


@check
async def random_genomes_as_the_model_in_the_stated_cycles(bench: Bench) -> None:
    for sections in (1, 2, bench.preset.max_sections):
        await _compare(bench, edgy_words(bench.random, bench.preset.format.coefficient_bits, 1 + 4 * sections))


@check
async def corners_of_the_stability_triangle(bench: Bench) -> None:
    top = 1 << bench.preset.format.coefficient_bits - 1
    for k2, k1 in product((-top, 1 - top, -1, 0, top - 1), repeat=2):
        await _compare(bench, np.array([0, -top, top - 1, k2, k1]))


@check
async def reset_in_a_multiplication(bench: Bench) -> None:
    for cycles in (1, 5, bench.preset.format.coefficient_bits):
        bench.set(genes__valid=1, genes__payload={"value": -12345, "index": 1 + K2})
        await bench.tick(cycles)
        await bench.reset()
        await _compare(bench, edgy_words(bench.random, bench.preset.format.coefficient_bits, 5))
