"""Differential evolution on whole genes."""

from typing import Any

from amaranth import Cat, Const, Module, signed
from amaranth.lib import wiring

from evoiir_gateware.engine.ports import EngineSize, operator_ports
from evoiir_gateware.pipeline import data_register, delayed


class DifferenceOperator(wiring.Component):
    """own + F (leader - own + plus - minus), from parents in the order own, leader, minus, plus.

    F is 4 to 8 eighths, by as many additions. A gene that would leave its range stays as it is, and one child in four
    changes only a random half of its groups of genes.
    """

    def __init__(self, size: EngineSize) -> None:
        super().__init__(operator_ports(size))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        width = len(self.child)
        child, difference = data_register(width, "child"), data_register(signed(width + 2), "difference")
        eighths = data_register(width + 5, "eighths")  # any value out of range, negative too, has a top bit set
        extra, additions = data_register(3, "extra"), data_register(3, "additions")
        partial, keep = data_register(1, "partial"), data_register(1, "keep")
        forbidden = delayed(m, (Const(-1, width) << self.shape.bits)[:width], 1, "forbidden")
        moved = eighths[3:]
        out_of_range = delayed(m, (moved[:width] & forbidden).any() | moved[width:].any(), 1, "out_of_range")
        m.d.comb += self.child.eq(child)

        with m.If(self.begin):
            m.d.comb += self.draw.eq(1)
            m.d.sync += [extra.eq(self.random[:2] + self.random[2]), partial.eq(self.random[3:5] == 0), keep.eq(0)]
        with m.If(self.load.any()):
            m.d.sync += difference.eq(self.parent - difference)  # the signs alternate
        with m.If(self.load[0]):
            m.d.sync += [child.eq(self.parent), eighths.eq(Cat(Const(4, 3), self.parent))]
            with m.If(self.shape.starts_group):
                m.d.comb += self.draw.eq(1)
                m.d.sync += keep.eq(partial & self.random[-1])

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.idle.eq(1)
                m.d.sync += additions.eq(-3)
                with m.If(self.load[-1]):
                    m.next = "add"
                with m.If(self.begin):
                    m.d.sync += difference.eq(0)
            with m.State("add"):
                m.d.sync += [eighths.eq(eighths + difference), additions.eq(additions + 1)]
                with m.If(additions == extra):
                    m.next = "check"
            with m.State("check"):
                m.d.sync += difference.eq(0)
                m.next = "decide"
            with m.State("decide"):
                with m.If(~keep & ~out_of_range):
                    m.d.sync += child.eq(moved)
                m.next = "idle"
        return m
