"""Genes for a new population."""

from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring

from evoiir_gateware.engine.ports import EngineSize, operator_ports
from evoiir_gateware.pipeline import data_register


class Seeder(wiring.Component):
    """An operator that ignores the parents: a gene is uniform over the middle of its range. One cycle a bit."""

    def __init__(self, size: EngineSize) -> None:
        super().__init__(operator_ports(size))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        child, left = data_register(len(self.child), "child"), data_register(len(self.shape.bits), "left")
        first, sign, coin = data_register(1, "first"), data_register(1, "sign"), self.random[-1]
        m.d.comb += self.child.eq(child)
        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.idle.eq(1)
                with m.If(self.load[-1]):
                    m.d.sync += [child.eq(0), left.eq(self.shape.bits), first.eq(1)]
                    with m.If(self.shape.bits.any()):
                        m.next = "draw"
            with m.State("draw"):
                # Values near the middle begin 1000... or 0111...
                bit = Mux(first | (left < self.shape.start_bits), coin, ~sign)
                m.d.comb += self.draw.eq(1)
                m.d.sync += [child.eq(Cat(bit, child)), left.eq(left - 1), first.eq(0), sign.eq(Mux(first, coin, sign))]
                with m.If(left == 1):
                    m.next = "idle"
        return m
