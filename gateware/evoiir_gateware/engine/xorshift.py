"""The random generator."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.pipeline import data_register
from evoiir_gateware.spec.search import XORSHIFT


class Xorshift(wiring.Component):
    """32 new bits for each `draw`. Unlike a shift register's, they are not the last draw's bits moved along."""

    def __init__(self) -> None:
        super().__init__({"seed": In(32), "load": In(1), "draw": In(1), "random": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        state = data_register(32, "state")
        mixed = (state ^ state << XORSHIFT[0])[:32]
        mixed ^= mixed >> XORSHIFT[1]
        with m.If(self.load):
            m.d.sync += state.eq(self.seed)
        with m.Elif(self.draw):
            m.d.sync += state.eq(mixed ^ mixed << XORSHIFT[2])
        m.d.comb += self.random.eq(state)
        return m
