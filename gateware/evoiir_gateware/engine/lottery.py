"""A random decision that favours low scores."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.engine.ports import RANDOM_PORTS
from evoiir_gateware.pipeline import data_register
from evoiir_gateware.spec.search import LOTTERY_FRACTION_BITS, LOTTERY_MAX_HALVINGS, MAX_PRESSURE


class Lottery(wiring.Component):
    """Wins with a chance of about 2^-x, where x is `excess` shifted left by `pressure`, in fixed point.

    Scores are logarithms, so that is a power of the ratio of two errors. Each whole unit of x is a coin to be won; the
    fraction f that remains is won with a chance of 1 - f/2. `won` holds once the lottery is `idle` again.
    """

    def __init__(self) -> None:
        width = LOTTERY_FRACTION_BITS + LOTTERY_MAX_HALVINGS.bit_length()
        ports = {"excess": In(width), "pressure": In(range(MAX_PRESSURE + 1)), "start": In(1), "idle": Out(1)}
        super().__init__(RANDOM_PORTS | ports | {"won": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        x, count = data_register(len(self.excess), "x"), data_register(len(self.pressure), "count")
        halvings, half_fraction = x[LOTTERY_FRACTION_BITS:], x[LOTTERY_FRACTION_BITS - 7 : LOTTERY_FRACTION_BITS]
        m.d.sync += count.eq(count + 1)
        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.idle.eq(1)
                m.d.sync += [x.eq(self.excess), count.eq(0)]
                with m.If(self.start):
                    m.d.sync += self.won.eq(0)
                    m.next = "scale"
            with m.State("scale"):
                with m.If(count == self.pressure):
                    m.d.sync += count.eq(0)
                    m.next = "toss"
                with m.Else():
                    m.d.sync += x.eq(x << 1)
                    with m.If(x[-1]):
                        m.next = "idle"
            with m.State("toss"):
                m.d.comb += self.draw.eq(1)
                with m.If(count == halvings):
                    m.d.sync += self.won.eq(self.random[-8:] >= half_fraction)
                    m.next = "idle"
                with m.Elif(~self.random[-1]):
                    m.next = "idle"
        return m
