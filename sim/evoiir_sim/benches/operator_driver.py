"""Drives an operator as the breeder does."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evoiir_gateware.spec.genome import Gene
from evoiir_sim.benches.harness import Bench


def random_parents(bench: Bench, genes: Sequence[Gene]) -> NDArray:
    """Four genomes, with many genes at an end of their range."""
    highest = np.array([(1 << gene.bits) - 1 for gene in genes])
    return np.clip(bench.random.integers(-highest // 4, highest * 5 // 4 + 1, (4, len(genes))), 0, highest)


def lengths_of(genes: Sequence[Gene]) -> NDArray:
    return np.array([gene.bits for gene in genes], np.int64)


async def make_child(bench: Bench, genes: Sequence[Gene], parents: NDArray) -> tuple[list[int], list[int]]:
    """The child's genes, and the cycles that the operator worked on each."""
    child, cycles = [], []
    await bench.tick(3)
    await bench.pulse(begin=1)
    await bench.until("idle")
    for gene, words in zip(genes, parents.T, strict=True):
        bench.set(shape=gene.shape)
        for turn, word in enumerate(words):
            await bench.pulse(load=1 << turn, parent=word)
        cycles.append(await bench.until("idle") - 1)
        child.append(bench["child"])
    return child, cycles
