"""The sample path over the link."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.live.paths import path_ports
from evoiir_gateware.pipeline import data_register, delayed, one_port_memory
from evoiir_gateware.spec.live import STREAM_SAMPLES
from evoiir_gateware.spec.preset import Preset, index_bits


class BlockStream(wiring.Component):
    """The host fills a block with (u, d) and starts it with its length in `value`; each pair is replaced by (y, e).

    A pair is offered only when the filter is `ready`, and the host waits for `streaming` to fall, so nothing is lost.
    While it is low, `word` is the block's word at `address`, two cycles later.
    """

    def __init__(self, preset: Preset) -> None:
        host = {"address": In(index_bits(2 * STREAM_SAMPLES)), "value": In(preset.format.data_bits), "write": In(1)}
        super().__init__(path_ports(preset) | host | {"start": In(1), "streaming": Out(1), "ready": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pair, length = (data_register(range(STREAM_SAMPLES + 1), name) for name in ("pair", "length"))
        second = Signal()
        answering = Signal()
        reading = Signal(2)
        address = Signal.like(self.address)
        m.d.comb += address.eq(Mux(self.streaming, Cat(second, pair), self.address))
        value = Mux(self.streaming, Mux(second, self.e, self.y), self.value)
        word = one_port_memory(m, "block", address, Mux(self.streaming, answering, self.write), value[: len(self.word)])
        m.d.comb += self.word.eq(delayed(m, word, 1, "word"))
        m.d.comb += Cat(self.has_u, self.has_d).eq(delayed(m, reading, 2, "read"))

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [pair.eq(0), length.eq(self.value), self.streaming.eq(self.start)]
                with m.If(self.start):
                    m.next = "read u"
            with m.State("read u"):
                with m.If(~self.enabled | self.ready & (pair == length)):
                    m.next = "idle"
                with m.Elif(self.ready):
                    m.d.comb += reading[0].eq(1)
                    m.next = "read d"
            with m.State("read d"):
                m.d.comb += [reading[1].eq(1), second.eq(1)]
                m.next = "write y"
            with m.State("write y"):
                m.d.comb += answering.eq(self.answered)
                with m.If(self.answered | ~self.enabled):
                    m.next = "write e"
            with m.State("write e"):
                m.d.comb += [answering.eq(1), second.eq(1)]
                m.d.sync += pair.eq(pair + 1)
                m.next = "read u"
        return m
