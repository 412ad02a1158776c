"""Digilent's Pmod I2S2 with its jumper on SLV: a CS5343 ADC and a CS4344 DAC, both clocked by the design.

The limits are from the switching characteristics in Cirrus Logic's datasheets (DS687F4 and DS613PP2) and from
Digilent's reference manual. Only the serial ports are modelled: no filters, group delay or power-up ramp.
"""

from collections.abc import Iterable
from itertools import chain, repeat
from typing import Any

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import Event, Timer

WORD_BITS = 24
_BIT_CLOCKS = 64  # in a frame; the ADC takes no other number
# For each ratio of MCLK to LRCK, the sample rates in kHz at which both converters work at single speed.
_RATES = {256: ((4, 24), (43, 50)), 384: ((4, 24), (43, 50)), 512: ((43, 54),), 768: ((43, 54),)}
_SHORTEST_MCLK_NS = 24
_ADC_VALID_BEFORE_NS, _ADC_VALID_AFTER_NS = 10, 40  # SCLK's rise
_LRCK_SKEW_NS = 20  # from SCLK's fall
_DAC_SETUP_NS = _DAC_HOLD_NS = 20

Frame = tuple[int, int]


def _now() -> float:
    return get_sim_time("ps") / 1000


class Codec:
    """Plays the `inputs`, then silence, and gathers `outputs`, from the frame that begins with LRCK's next fall.

    Outside the time for which its datasheet vouches, the ADC drives the wrong level.
    """

    def __init__(self, pins: Any, inputs: Iterable[Frame] = ()) -> None:
        self._pins, self._inputs = pins, chain(inputs, repeat((0, 0)))
        self.outputs: list[Frame] = []
        self.faults: set[str] = set()
        self._framed = Event()
        self._edges: dict[str, list[float]] = {name: [] for name in ("sclk", "lrck", "to_dac")}
        self._tasks = [cocotb.start_soon(task) for task in (*map(self._time, self._edges), self._shift())]

    async def frames(self, count: int) -> list[Frame]:
        """Waits until there are that many outputs."""
        while len(self.outputs) < count:
            self._framed.clear()
            await self._framed.wait()
        assert not self.faults
        return self.outputs[:count]

    def unplug(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def sample_rate(self) -> float:
        """Measures the three clocks over a frame, and holds them to the datasheets."""
        await self._pins.lrck.falling_edge
        await self._pins.mclk.rising_edge
        edges = [_now()]
        frames = len(self._edges["lrck"])
        while len(self._edges["lrck"]) < frames + 3:
            await self._pins.mclk.value_change
            edges.append(_now())
        for name, times in {
            "mclk": edges,
            "sclk": self._edges["sclk"][-_BIT_CLOCKS:],
            "lrck": self._edges["lrck"][-3:],
        }.items():
            duties = [(b - a) / (c - a) for a, b, c in zip(times, times[1:], times[2:], strict=False)]
            assert all(0.45 <= duty <= 0.55 for duty in duties), f"the duty of {name}"
        frame, period = self._edges["lrck"][-1] - self._edges["lrck"][-3], edges[2] - edges[0]
        ratio, kilohertz = round(frame / period, 3), 1e6 / frame
        assert period >= _SHORTEST_MCLK_NS and ratio in _RATES
        assert any(low <= kilohertz <= high for low, high in _RATES[int(ratio)]), f"{kilohertz} kHz at {ratio}x"
        return 1000 * kilohertz

    def _require(self, condition: bool, fault: str) -> None:
        if not condition:
            self.faults.add(fault)

    async def _time(self, name: str) -> None:
        while True:
            await self._pins[name].value_change
            self._edges[name].append(_now())

    def _last(self, name: str) -> float:
        return self._edges[name][-1] if self._edges[name] else -1e9

    async def _shift(self) -> None:
        pins = self._pins
        await pins.sclk.rising_edge
        rose = _now()
        await pins.sclk.falling_edge
        half_period = _now() - rose
        await pins.lrck.falling_edge
        for frame in self._inputs:
            words = [await self._channel(right, word, half_period) for right, word in enumerate(frame)]
            self.outputs.append((words[0], words[1]))
            self._framed.set()

    async def _channel(self, right: int, word: int, half_period: float) -> int:
        """Half a frame. The top bit comes with the second rise of SCLK."""
        pins, heard = self._pins, 0
        for slot in range(_BIT_CLOCKS // 2):
            fell, in_word = _now(), 1 <= slot <= WORD_BITS
            bit = word >> WORD_BITS - slot & 1 if in_word else 0
            await Timer(half_period - _ADC_VALID_BEFORE_NS, "ns", round_mode="round")
            pins.from_adc.value = bit
            await pins.sclk.rising_edge
            rose = _now()
            self._require(pins.lrck.value == right, "LRCK does not change after 32 bit clocks")
            self._require(slot > 0 or abs(self._last("lrck") - fell) <= _LRCK_SKEW_NS, "LRCK is far from SCLK's fall")
            heard = heard << 1 | int(pins.to_dac.value) if in_word else heard
            await Timer(_DAC_HOLD_NS, "ns")
            self._require(self._last("to_dac") <= rose - _DAC_SETUP_NS, "SDIN changes near SCLK's rise")
            await Timer(_ADC_VALID_AFTER_NS - _DAC_HOLD_NS, "ns")
            pins.from_adc.value = 1 - bit
            await pins.sclk.falling_edge
        return heard - (heard >> WORD_BITS - 1 << WORD_BITS)
