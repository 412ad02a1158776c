"""A UART with 8 data bits, no parity and one stop bit."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.pipeline import data_register


class UartReceiver(wiring.Component):
    """Samples each bit in its middle. A byte is valid for one cycle; one without its stop bit is dropped."""

    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__({"rx": In(1, init=1), "bytes": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line = Signal(init=1)
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, line, init=1)
        timer, byte = data_register(range(self.clocks_per_bit), "timer"), data_register(8, "byte")
        count = data_register(3, "count")
        tick = timer == 0
        m.d.comb += self.bytes.payload.eq(byte)
        m.d.sync += [timer.eq(timer - 1), self.bytes.valid.eq(0)]
        with m.If(tick):
            m.d.sync += timer.eq(self.clocks_per_bit - 1)
        with m.FSM():
            with m.State("idle"):
                m.d.sync += [timer.eq((self.clocks_per_bit - 1) // 2 - 1), count.eq(0)]
                with m.If(~line):
                    m.next = "start"
            with m.State("start"), m.If(tick):
                with m.If(line):
                    m.next = "idle"
                with m.Else():
                    m.next = "data"
            with m.State("data"), m.If(tick):
                m.d.sync += [byte.eq(Cat(byte[1:], line)), count.eq(count + 1)]
                with m.If(count.all()):
                    m.next = "stop"
            with m.State("stop"), m.If(tick):
                m.d.sync += self.bytes.valid.eq(line)
                m.next = "idle"
        return m


class UartTransmitter(wiring.Component):
    """Takes a byte every 10 bit times."""

    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__({"bytes": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer = Signal(range(self.clocks_per_bit))
        remaining = Signal(9)  # the data and the stop bit, which also marks the end
        m.d.sync += timer.eq(timer - 1)
        with m.If(timer == 0):
            m.d.sync += timer.eq(self.clocks_per_bit - 1)
            with m.If(remaining.any()):
                m.d.sync += [self.tx.eq(remaining[0]), remaining.eq(remaining >> 1)]
            with m.Else():
                m.d.comb += self.bytes.ready.eq(1)
                with m.If(self.bytes.valid):
                    m.d.sync += [self.tx.eq(0), remaining.eq(Cat(self.bytes.payload, 1))]
        return m
