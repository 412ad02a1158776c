"""The program that every lane runs for each sample."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.pipeline import data_register
from evoiir_gateware.spec.preset import Preset, index_bits


def sample_layout(preset: Preset) -> data.StructLayout:
    word = signed(preset.format.data_bits)
    # A sample that is not `live` writes zeros to the state, so two of them bring a filter to rest.
    return data.StructLayout({"u": word, "d": word, "live": 1, "scored": 1})


def instruction_layout(preset: Preset) -> data.StructLayout:
    """One multiplication. `broadcast` and `minus_d` come a cycle after the rest, with the memories' words."""
    return data.StructLayout(
        {
            "slot": preset.gene_index_bits,  # of the coefficient
            "section": index_bits(preset.max_sections),
            "parity": 1,  # which of a section's two output words is the older
            "b0": 1,
            "a2": 1,
            "a1": 1,
            "direct": 1,
            "square": 1,  # of the previous sample's error
            "live": 1,  # for `square`, of the previous sample
            "scored": 1,
            "last": 1,
            "broadcast": signed(preset.format.data_bits),
            "minus_d": signed(preset.format.data_bits + 1),
        }
    )


class Sequencer(wiring.Component):
    """Turns each sample into 4 max(sections, 2) + 2 instructions, with no gap between samples.

    The order is the first section, the direct tap, the square, then the other sections. By the time of the square, the
    previous sample's last section has left the pipeline and this sample's first has not. One section alone would need
    its remainder back before the pipeline has it, so a second one runs idle.
    """

    def __init__(self, preset: Preset) -> None:
        self.preset = preset
        super().__init__(
            {
                "sections": In(range(preset.max_sections + 1)),
                "samples": In(stream.Signature(sample_layout(preset))),
                "instruction": Out(instruction_layout(preset)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        out, sample = self.instruction, self.samples.payload
        b0, b1, a2, a1, direct, square = (Signal(name=name) for name in ("b0", "b1", "a2", "a1", "direct", "square"))
        last = Signal()
        idle = Signal(init=1)
        section = Signal.like(out.section)
        parity = Signal()
        slot = data_register(len(out.slot), "slot")
        u0, u1 = (data_register(out.broadcast.shape(), name) for name in ("u0", "u1"))
        minus_d = data_register(out.minus_d.shape(), "minus_d")
        live, scored, was_live, was_scored = (Signal(name=n) for n in ("live", "scored", "was_live", "was_scored"))

        taken = self.samples.valid & self.samples.ready
        first = section == 0
        m.d.comb += self.samples.ready.eq(idle | last)
        m.d.sync += [
            idle.eq(self.samples.ready & ~taken),
            b0.eq(taken | square | (a1 & ~first & ~last)),
            b1.eq(b0),
            a2.eq(b1),
            a1.eq(a2),
            last.eq(a2 & ~first & (section + 1 >= self.sections)),
            direct.eq(a1 & first),
            square.eq(direct),
        ]
        with m.If(self.samples.ready):
            m.d.sync += [section.eq(0), slot.eq(1)]
        with m.Else():
            m.d.sync += [section.eq(section + a1), slot.eq(slot + ~(direct | square))]
        with m.If(taken):
            m.d.sync += [u0.eq(Mux(sample.live, sample.u, 0)), u1.eq(u0), minus_d.eq(-sample.d), parity.eq(~parity)]
            m.d.sync += [live.eq(sample.live), scored.eq(sample.scored), was_live.eq(live), was_scored.eq(scored)]

        broadcast, gated_d = data_register(u0.shape(), "broadcast"), data_register(minus_d.shape(), "gated_d")
        m.d.sync += broadcast.eq(Mux(b0 | direct, u0, Mux(b1, u1, square.replicate(len(u0)))))
        m.d.sync += gated_d.eq(Mux(direct, minus_d, 0))
        spare = a1 & ~first & (self.sections == 1)
        m.d.comb += [
            out.slot.eq(Mux(direct, 0, slot)),
            Cat(out.section, out.parity, out.last).eq(Cat(section, parity, last)),
            Cat(out.b0, out.a2, out.a1, out.direct, out.square).eq(Cat(b0, a2, a1, direct, square)),
            out.live.eq(Mux(square, was_live, live & ~spare)),
            out.scored.eq(square & was_scored),
            out.broadcast.eq(broadcast),
            out.minus_d.eq(gated_d),
        ]
        return m
