"""The difference operator."""

import numpy as np

from evoiir_gateware.engine.difference import DifferenceOperator
from evoiir_gateware.engine.ports import EngineSize
from evoiir_gateware.spec.preset import Preset
from evoiir_sim.benches.draws import Draws
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.benches.operator_driver import lengths_of, make_child, random_parents
from evoiir_sim.benches.stimuli import mixed_genes
from evoiir_sim.model.variation import difference_child


def design(preset: Preset) -> DifferenceOperator:
    return DifferenceOperator(EngineSize.of(preset))


@check
async def breeds_as_the_model_also_at_the_ends_of_ranges(bench: Bench) -> None:
    draws = Draws(bench)
    for _ in range(30):
        genes = mixed_genes(bench.random, bench.preset.format.coefficient_bits, 5)
        own, leader, minus, plus = parents = random_parents(bench, genes)
        groups, expected = np.array([gene.starts_group for gene in genes], np.int64), np.zeros(len(genes), np.int64)
        difference_child(draws.model, own, leader, plus, minus, lengths_of(genes), groups, expected)
        child, _ = await make_child(bench, genes, parents)
        assert child == expected.tolist() and draws.in_step
