"""The random generator."""

import numpy as np

from evoiir_gateware.engine.xorshift import Xorshift
from evoiir_gateware.spec.preset import Preset
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.model.xorshift import draw


def design(preset: Preset) -> Xorshift:
    return Xorshift()


@check
async def draws_as_the_model_and_holds_between_draws(bench: Bench) -> None:
    for seed in (1, 1 << 31, 0xFFFFFFFF, bench.integer(1, 0xFFFFFFFF)):
        await bench.pulse(seed=seed, load=1, draw=1)
        generator = np.array([seed], np.int64)
        for _ in range(100):
            drawing = bench.chance(0.7)
            await bench.pulse(draw=drawing)
            assert bench["random"] == (draw.py_func(generator) if drawing else generator[0])
