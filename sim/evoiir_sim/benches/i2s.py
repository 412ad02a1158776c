"""The I2S path alone, against the codec's datasheets."""

import cocotb
import numpy as np

from evoiir_gateware.live.i2s import I2sPath
from evoiir_gateware.spec.live import I2S_HEADROOM_BITS, I2S_NOISE_BITS, i2s_sample_rate
from evoiir_gateware.spec.preset import Preset
from evoiir_sim.benches.codec import WORD_BITS, Codec
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.benches.stimuli import edgy_words


def design(preset: Preset) -> I2sPath:
    return I2sPath(preset)


async def _answer(bench: Bench, answers: list[list[int]], taken: list[tuple[int, int]]) -> None:
    """Stands in for the live filter."""
    for y, e in answers:
        words = []
        for port in (bench.top.has_u, bench.top.has_d):
            await port.rising_edge
            await bench.tick()
            words.append(bench["word"])
        taken.append((words[0], words[1]))
        await bench.tick(4 * bench.preset.max_sections + 18)
        bench.set(y=y, e=e)
        await bench.pulse(answered=1)


async def _start(bench: Bench, inputs: list[tuple[int, int]]) -> Codec:
    await bench.top.lrck.rising_edge
    codec = Codec(bench.top, inputs)
    await bench.top.lrck.falling_edge
    bench.set(enabled=1)
    return codec


@check
async def clocks_are_within_the_datasheets_and_the_output_is_silent_when_off(bench: Bench) -> None:
    bench.set(y=-1, e=-1, noise=1)
    codec = Codec(bench.top)
    assert abs(await codec.sample_rate() / i2s_sample_rate(bench.preset) - 1) < 1e-3
    assert await codec.frames(2) == [(0, 0)] * 2


@check
async def extreme_words_in_and_out_a_frame_later(bench: Bench) -> None:
    bits, count = bench.preset.format.data_bits, 16
    narrow = bits - I2S_HEADROOM_BITS
    inputs = [(left, right) for left, right in edgy_words(bench.random, WORD_BITS, (count, 2)).tolist()]
    answers = np.concatenate([edgy_words(bench.random, width, (count // 2, 2)) for width in (narrow, bits)])
    taken: list[tuple[int, int]] = []
    codec = await _start(bench, inputs)
    cocotb.start_soon(_answer(bench, answers.tolist(), taken))
    outputs = await codec.frames(count + 1)
    assert taken == [(left >> WORD_BITS - bits, right >> WORD_BITS - narrow) for left, right in inputs]
    clipped = answers.clip(-1 << narrow - 1, (1 << narrow - 1) - 1) << WORD_BITS - narrow
    assert outputs == [(0, 0), *map(tuple, clipped.tolist())]


@check
async def noise_is_white_and_fills_its_stated_range(bench: Bench) -> None:
    count, limit = 128, 1 << WORD_BITS - 1 - I2S_NOISE_BITS
    bench.set(noise=1)
    codec = await _start(bench, [])
    cocotb.start_soon(_answer(bench, [[0, -1]], []))
    noise, right = np.array((await codec.frames(count + 1))[1:]).T
    assert set(right) == {-1 << WORD_BITS - bench.preset.format.data_bits + I2S_HEADROOM_BITS}
    assert -limit <= noise.min() < -0.8 * limit and 0.8 * limit < noise.max() < limit
    # Each of these is within four standard deviations of zero for uniform white noise.
    unit = noise / limit * np.sqrt(3)
    for terms in (unit, (unit**2 - 1) / np.sqrt(0.8), *(unit[lag:] * unit[:-lag] for lag in range(1, 5))):
        assert abs(terms.sum()) < 4 * np.sqrt(len(terms))
