"""The random decision that favours low scores."""

from evoiir_gateware.engine.lottery import Lottery
from evoiir_gateware.spec.genome import WORST_SCORE
from evoiir_gateware.spec.preset import Preset
from evoiir_gateware.spec.search import LOTTERY_FRACTION_BITS, MAX_PRESSURE
from evoiir_sim.benches.draws import Draws
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.model.selection import wins_lottery


def design(preset: Preset) -> Lottery:
    return Lottery()


@check
async def decides_as_the_model_at_every_pressure(bench: Bench) -> None:
    draws, outcomes = Draws(bench), set()
    for pressure in range(MAX_PRESSURE + 1):
        unit = 1 << LOTTERY_FRACTION_BITS - pressure
        edges = [0, 1, unit - 1, unit, 16 * unit - 1, min(16 * unit, WORST_SCORE), WORST_SCORE]
        for excess in [None, *edges, *(bench.integer(0, 3 * unit) for _ in range(6))]:
            if excess is None:  # the fraction that the coming draw only just beats
                excess = int(draws.model[0] >> 24) % 128 * unit // 128
            bench.set(pressure=pressure)
            await bench.pulse(excess=excess, start=1)
            await bench.until("idle")
            assert bench["won"] == wins_lottery(draws.model, excess, pressure) and draws.in_step, (excess, pressure)
            outcomes.add(bench["won"])
    assert outcomes == {0, 1}
