"""Genes for a new population."""

import numpy as np

from evoiir_gateware.engine.ports import EngineSize
from evoiir_gateware.engine.seeder import Seeder
from evoiir_gateware.spec.preset import Preset
from evoiir_sim.benches.draws import Draws
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.benches.operator_driver import lengths_of, make_child, random_parents
from evoiir_sim.benches.stimuli import mixed_genes
from evoiir_sim.model.variation import seed_genome


def design(preset: Preset) -> Seeder:
    return Seeder(EngineSize.of(preset))


@check
async def seeds_as_the_model_at_a_cycle_a_bit(bench: Bench) -> None:
    draws = Draws(bench)
    for _ in range(12):
        genes = mixed_genes(bench.random, bench.preset.format.coefficient_bits, 6)
        expected = np.zeros(len(genes), np.int64)
        seed_genome(draws.model, lengths_of(genes), np.array([gene.seeded_bits for gene in genes]), expected)
        child, cycles = await make_child(bench, genes, random_parents(bench, genes))
        assert child == expected.tolist() and draws.in_step
        assert cycles == [gene.bits for gene in genes]
