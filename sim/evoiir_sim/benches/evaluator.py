"""The record, the lanes and their scores."""

import numpy as np
from numpy.typing import NDArray

from evoiir_gateware.filtering.evaluator import Evaluator
from evoiir_gateware.spec.genome import WORST_SCORE
from evoiir_gateware.spec.job import Samples
from evoiir_gateware.spec.memory_map import Window, member_address
from evoiir_gateware.spec.preset import Preset
from evoiir_gateware.spec.timing import scoring_cycles
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.benches.stimuli import calm_filters, edgy_words, loud_samples, quiet_samples
from evoiir_sim.model.search import score


def design(preset: Preset) -> Evaluator:
    return Evaluator(preset)


async def _load(bench: Bench, rows: NDArray, samples: Samples) -> list[int]:
    """Returns the members' addresses."""
    window = {"samples": len(samples.u), "unscored": samples.unscored, "sections": rows.shape[1] // 4}
    bench.set(window=window, last_index=len(rows) // 2 - 1)
    for name, signal in {"u": samples.u, "d": samples.d}.items():
        for address, value in enumerate(signal):
            await bench.pulse(sample={"address": address, "value": value, name: 1})
    addresses = [member_address(bench.preset, len(rows), member) for member in range(len(rows))]
    for address, row in zip(addresses, rows, strict=True):
        for slot, value in enumerate(row):
            await bench.pulse(coefficient={"slot": slot, "member": address, "value": value, "valid": 1})
    await bench.tick(4)
    return addresses


async def _compare(bench: Bench, rows: NDArray, samples: Samples) -> tuple[list[int], int]:
    """The scores, and the cycles that both halves took."""
    addresses, reports = await _load(bench, rows, samples), []

    def watch() -> None:
        if (report := bench["score"])["valid"]:
            reports.append((report["member"], report["value"]))
        assert bench["saturated"] == (report["valid"] and report["value"] == WORST_SCORE)

    bench.every_cycle = [watch]
    await bench.pulse(request=0b11)
    await bench.until("busy")
    cycles = await bench.until("busy", 0, limit=200_000)
    bench.every_cycle = []
    expected = score(rows, samples, bench.preset.format).tolist()
    assert reports == list(zip(addresses, expected, strict=True))
    window = Window(samples=len(samples.u), sections=rows.shape[1] // 4)
    assert cycles <= 2 * scoring_cycles(bench.preset, window, len(rows) // 2)
    return expected, cycles


@check
async def every_lane_and_a_second_batch_as_the_model(bench: Bench) -> None:
    preset = bench.preset
    rows = calm_filters(bench.random, preset.format, min(2 * preset.lanes + 2, preset.max_population), 1)
    rows[1] = preset.format.coefficient_max
    expected, _ = await _compare(bench, rows, quiet_samples(bench.random, preset.format, 9, unscored=2))
    assert expected[1] == WORST_SCORE and len(set(expected)) > len(rows) // 2


@check
async def longest_filters_in_the_stated_cycles(bench: Bench) -> None:
    preset = bench.preset
    rows = calm_filters(bench.random, preset.format, 2, preset.max_sections) // 2
    _, cycles = await _compare(bench, rows, quiet_samples(bench.random, preset.format, 5))
    assert cycles > 2 * (5 + 3) * (4 * preset.max_sections + 2)


@check
async def extreme_words_and_scores(bench: Bench) -> None:
    number_format, nothing = bench.preset.format, np.zeros((2, 5), np.int32)
    rows = edgy_words(bench.random, number_format.coefficient_bits, (4, 5))
    await _compare(bench, rows, loud_samples(bench.random, number_format, 2))
    for d, unscored in (
        ([0], 0),
        ([1], 0),
        ([7, 7], 2),
        ([number_format.data_max] * 4, 0),
        ([~number_format.data_max], 0),
    ):
        await _compare(bench, nothing, Samples(np.zeros(len(d), np.int32), np.array(d, np.int32), unscored))


@check
async def full_scale_errors_over_a_long_record(bench: Bench) -> None:
    """Up to 64 samples, so a small preset's whole memory and its largest sum."""
    count, lowest = min(bench.preset.max_samples, 64), ~bench.preset.format.data_max
    rows = np.zeros((2, 5), np.int32)
    rows[:, 1] = 1 << bench.preset.format.fraction_bits, 1000
    expected, _ = await _compare(bench, rows, Samples(np.full(count, lowest, np.int32), np.zeros(count, np.int32)))
    assert WORST_SCORE not in expected


@check
async def reset_in_mid_run(bench: Bench) -> None:
    number_format = bench.preset.format
    for cycles in (bench.integer(25, 35), bench.integer(36, 60)):
        await _load(bench, np.full((2, 9), number_format.coefficient_max), loud_samples(bench.random, number_format, 4))
        await bench.pulse(request=0b11)
        await bench.tick(cycles)
        await bench.reset()
        await bench.tick()
        assert not bench["busy"]
        await _compare(
            bench, calm_filters(bench.random, number_format, 2, 2), quiet_samples(bench.random, number_format, 3)
        )
