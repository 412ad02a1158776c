"""The sample path through a stereo ADC and DAC."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.filtering.rounding import saturate
from evoiir_gateware.live.paths import path_ports
from evoiir_gateware.pipeline import data_register, delayed
from evoiir_gateware.spec.live import I2S_HEADROOM_BITS, I2S_NOISE_BITS, i2s_divider
from evoiir_gateware.spec.preset import Preset

I2S_PINS = {"mclk": Out(1), "sclk": Out(1), "lrck": Out(1), "from_adc": In(1), "to_dac": Out(1)}


class I2sPath(wiring.Component):
    """Clocks both converters: 384 master clocks and 64 bit clocks a frame. Left is x and y; right is d and e.

    A frame's y and e leave in the next frame. With `noise`, the left output is uniform white noise instead of y.
    """

    def __init__(self, preset: Preset) -> None:
        self.preset = preset
        super().__init__(path_ports(preset) | I2S_PINS | {"noise": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits, divider = self.preset.format.data_bits, i2s_divider(self.preset)
        narrow = bits - I2S_HEADROOM_BITS
        clock = Signal(range(divider))
        phase = Signal(range(12))
        slot = Signal(6)
        tick = clock == divider - 1
        m.d.sync += clock.eq(Mux(tick, 0, clock + 1))
        falling = tick & (phase == 11)  # of the bit clock; data changes then, and the top bit is in slot 1
        with m.If(tick):
            m.d.sync += [phase.eq(Mux(falling, 0, phase + 1)), slot.eq(slot + falling)]
        position, right = slot[:5], slot[5]
        m.d.sync += [self.mclk.eq(phase[0]), self.sclk.eq(phase >= 6), self.lrck.eq(right)]

        line = Signal()
        received = data_register(bits, "received")
        m.submodules.synchroniser = cdc.FFSynchronizer(self.from_adc, line)
        # The ADC's bit is guaranteed only until 40 ns after the bit clock rises: this takes the pin a cycle after it.
        taking = delayed(m, (phase == 6) & (clock == 0), 3, "taking")
        with m.If(taking):
            m.d.sync += received.eq(Mux(position == 1, line.replicate(bits), Cat(line, received)))
        m.d.comb += self.word.eq(received)
        m.d.sync += self.has_u.eq(self.enabled & taking & (slot == bits))
        m.d.sync += self.has_d.eq(self.enabled & taking & (slot == 32 + narrow))

        # x^31 + x^28 + 1, a bit a slot, so that no two samples share a bit.
        shifter = Signal(31, init=0x2545F491)
        sending = data_register(narrow, "sending")
        heard = Signal()
        answer = saturate(delayed(m, Mux(right, self.e, self.y), 1, "answer"), narrow)
        with m.If(falling):
            m.d.sync += sending.eq(Mux(position == 0, answer, sending << 1))
            with m.If((position == 0) | (position > I2S_NOISE_BITS)):  # pausing repeats the sign bit
                m.d.sync += shifter.eq(Cat(shifter[30] ^ shifter[27], shifter))
        with m.If(self.enabled & self.answered):
            m.d.sync += heard.eq(1)
        with m.Elif(~self.enabled & falling & (position == 0)):  # a word cut short would be a click
            m.d.sync += heard.eq(0)
        m.d.sync += self.to_dac.eq(heard & Mux(self.noise & ~right, shifter[0], sending[-1]))
        return m
