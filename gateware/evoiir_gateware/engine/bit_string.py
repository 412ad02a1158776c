"""Crossover and mutation."""

from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from evoiir_gateware.engine.ports import EngineSize, covering_mask, operator_ports
from evoiir_gateware.layouts import register_layout
from evoiir_gateware.pipeline import data_register, delayed
from evoiir_gateware.spec.preset import index_bits
from evoiir_gateware.spec.search import CROSSOVER_RATE_BITS, MUTATION_RATE_BITS, Crossover, SearchSettings


class BitStringOperator(wiring.Component):
    """The second parent is the father and the third the mother. Each bit takes two cycles and one draw, top bit first.

    Genes are stored in binary. With `gray` they are encoded as they shift out and the child is decoded as it shifts in.
    """

    def __init__(self, size: EngineSize) -> None:
        self.size = size
        ports = {"settings": In(register_layout(SearchSettings)), "mutation_rate": In(MUTATION_RATE_BITS)}
        super().__init__(operator_ports(size) | ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, width = self.settings, self.size.gene_bits
        place_bits = min(index_bits(width + 1) + self.size.gene_index_bits, len(settings.genome_bits))
        per_gene = settings.crossover == Crossover.PER_GENE
        two_point = settings.crossover == Crossover.TWO_POINT
        uniform = settings.crossover == Crossover.UNIFORM

        # One more bit on top keeps the bit that left last. The child enters the mother's register from below.
        mother, father = data_register(width + 1, "mother"), data_register(width + 1, "father")
        place, cut, other_cut = (data_register(place_bits, name) for name in ("place", "cut", "other_cut"))
        position = data_register(range(width), "position")
        crossing, from_father, second, active = (
            data_register(1, name) for name in ("crossing", "from_father", "second", "active")
        )
        length = delayed(m, Mux(per_gene, self.shape.bits, settings.genome_bits[:place_bits]), 1, "length")
        mask = delayed(m, covering_mask(length), 1, "mask")
        flip = delayed(m, self.random[-MUTATION_RATE_BITS:] < self.mutation_rate, 1, "flip")
        at_cut = delayed(m, (place == cut) ^ (two_point & (place == other_cut)), 1, "at_cut")
        outside = delayed(m, mask[1] & ((cut == 0) | (cut >= length)), 1, "outside")
        m.d.comb += self.child.eq(mother)

        with m.If(self.load[1]):
            m.d.sync += father.eq(self.parent)
        with m.If(self.load[2]):
            m.d.sync += [mother.eq(self.parent), position.eq(width - 1)]

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.idle.eq(1)
                with m.If(self.begin):
                    m.d.comb += self.draw.eq(1)
                    m.d.sync += crossing.eq(self.random[-CROSSOVER_RATE_BITS:] < settings.crossover_rate)
                    m.d.sync += second.eq(two_point)
                with m.If(self.begin & ~per_gene & ~uniform | self.load[-1] & per_gene):
                    m.next = "draw cut"
                with m.Elif(self.load[-1]):
                    m.next = "choose"
            with m.State("draw cut"):
                m.d.sync += [place.eq(0), from_father.eq(0), cut.eq(Mux(mask[1], self.random & mask, 1))]
                m.d.comb += self.draw.eq(mask[1])
                m.next = "measure cut"
            with m.State("measure cut"):
                m.next = "check cut"
            with m.State("check cut"):
                with m.If(outside):
                    m.next = "draw cut"
                with m.Elif(second):
                    m.d.sync += [other_cut.eq(cut), second.eq(0)]
                    m.next = "draw cut"
                with m.Elif(per_gene):
                    m.next = "choose"
                with m.Else():
                    m.next = "idle"
            with m.State("choose"):
                m.d.sync += active.eq(position < self.shape.bits)
                m.next = "shift"
            with m.State("shift"):
                switched = Mux(uniform, self.random[0], from_father ^ at_cut)
                top = Mux(crossing & switched, father[-2:], mother[-2:])
                previous = mother[0] & (position != width - 1)
                bit = top[0] ^ flip ^ (settings.gray & (top[1] ^ previous))
                m.d.sync += [mother.eq(Cat(bit & active, mother)), father.eq(father << 1), position.eq(position - 1)]
                with m.If(active):
                    m.d.comb += self.draw.eq(1)
                    m.d.sync += [place.eq(place + 1), from_father.eq(switched)]
                with m.If(position == 0):
                    m.next = "idle"
                with m.Else():
                    m.next = "choose"
        return m
