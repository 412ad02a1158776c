"""From genes to the coefficients of stable sections."""

from typing import Any

from amaranth import Module, Mux, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.engine.ports import EngineSize, gene_layout
from evoiir_gateware.filtering.lane_bank import coefficient_write
from evoiir_gateware.pipeline import data_register
from evoiir_gateware.spec.genome import K1, K2
from evoiir_gateware.spec.preset import Preset


class Decoder(wiring.Component):
    """Decodes a stream of genes as `evoiir_gateware.spec.genome` describes, and writes each as it is taken.

    A tap takes two cycles. A reflection coefficient takes one more for each of its bits, on a shift-and-add multiplier,
    as the lanes have all the real ones.
    """

    def __init__(self, preset: Preset) -> None:
        self.preset = preset
        super().__init__(
            {
                "genes": In(stream.Signature(gene_layout(EngineSize.of(preset)))),
                "coefficient": Out(coefficient_write(preset)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        gene, out = self.genes.payload, self.coefficient
        fraction_bits = self.preset.format.fraction_bits
        is_k2 = gene.index[:2] == (1 + K2) % 4
        is_k1 = (gene.index[:2] == (1 + K1) % 4) & gene.index.any()

        scale = data_register(fraction_bits + 1, "scale")  # 1 for k2, and 1 + a2 for k1
        magnitude = data_register(fraction_bits + 1, "magnitude")
        position = data_register(range(fraction_bits + 2), "position")
        negative, add = gene.value[-1], data_register(1, "add")
        value = data_register(signed(len(gene.value)), "value")
        m.d.comb += [out.slot.eq(gene.index), out.member.eq(gene.member), out.value.eq(value)]
        m.d.comb += out.valid.eq(self.genes.ready)
        m.d.sync += add.eq(gene.value.bit_select(position, 1) ^ negative)

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [position.eq(0), magnitude.eq(0), value.eq(gene.value)]
                with m.If(self.genes.valid & (is_k1 | is_k2)):
                    m.d.sync += position.eq(1)
                    m.next = "multiply"
                with m.Elif(self.genes.valid):
                    m.next = "write"
            with m.State("multiply"):
                m.d.sync += [magnitude.eq(Mux(add, magnitude + scale, magnitude) >> 1), position.eq(position + 1)]
                with m.If(position == fraction_bits + 1):
                    m.next = "sign"
            with m.State("sign"):
                m.d.sync += [value.eq((magnitude ^ (~negative).replicate(len(value))) + ~negative), position.eq(0)]
                m.next = "write"
            with m.State("write"):
                m.d.comb += self.genes.ready.eq(1)
                m.d.sync += scale.eq(Mux(is_k2, (1 << fraction_bits) - value, 1 << fraction_bits))
                m.next = "idle"
        return m
