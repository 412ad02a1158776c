"""The incumbent and the challenger."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.filtering.lane import Lane, LaneControl
from evoiir_gateware.filtering.lane_bank import coefficient_write
from evoiir_gateware.filtering.sequencer import Sequencer, sample_layout
from evoiir_gateware.pipeline import data_register, delayed, two_port_memory
from evoiir_gateware.spec.preset import Preset

_ROWS = 4


class FilterPair(wiring.Component):
    """Two lanes that run every sample. When `done`, `sum` is the incumbent's output or, on request, the challenger's.

    Both lanes hold the same four rows of coefficients. Row 0 is never written, and gives the silent filter that both
    start as on `forget`. `candidate` writes to a row that neither is using, and `admit` gives that row to the
    challenger, so a filter changes whole and between two samples. `swap` exchanges the roles. `peek` is the
    incumbent's coefficient at `peek_at`, a cycle later.
    """

    def __init__(self, preset: Preset) -> None:
        self.preset = preset
        super().__init__(
            {
                "sections": In(range(preset.max_sections + 1)),
                "samples": In(stream.Signature(sample_layout(preset))),
                "done": Out(1),
                "of_challenger": In(1),
                "sum": Out(signed(preset.error_bits)),
                "pardon": In(1),
                "challenger_saturated": Out(1),  # since the last `pardon`
                "candidate": In(coefficient_write(preset)),
                "forget": In(1),
                "swap": In(1),
                "admit": In(1),
                "peek_at": In(preset.gene_index_bits),
                "peek": Out(preset.format.coefficient_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.sequencer = sequencer = Sequencer(self.preset)
        m.submodules.control = control = LaneControl(self.preset)
        wiring.connect(m, wiring.flipped(self.samples), sequencer.samples)
        m.d.comb += [sequencer.sections.eq(self.sections), control.instruction.eq(sequencer.instruction)]
        m.d.comb += self.done.eq(control.control.error_valid)

        incumbent = data_register(1, "incumbent")
        waiting = Signal()
        rows = Array(data_register(range(_ROWS), f"row_{number}") for number in range(2))
        used = [(rows[0] == row) | (rows[1] == row) for row in range(_ROWS)]
        spare = delayed(m, Mux(~used[1], 1, Mux(~used[2], 2, 3)), 1, "spare")
        candidate = delayed(m, self.candidate, self.preset.deep_pipeline, "candidate")
        write_at = Cat(candidate.slot, spare)
        lanes = [Lane(self.preset, _ROWS) for _ in rows]
        for number, lane in enumerate(lanes):
            m.submodules[f"lane_{number}"] = lane
            # A lane checks its sum a sample late, and a sum that clips shows in the error anyway.
            m.d.comb += [lane.control.eq(control.control), lane.control.check_error.eq(0)]
            m.d.comb += [lane.row.eq(rows[number]), lane.clear.eq(self.pardon)]
            m.d.comb += [
                lane.write.eq(candidate.valid),
                lane.write_at.eq(write_at),
                lane.coefficient.eq(candidate.value),
            ]
        m.d.comb += self.sum.eq(Mux(incumbent ^ self.of_challenger, lanes[1].error, lanes[0].error))
        m.d.comb += self.challenger_saturated.eq(Mux(incumbent, lanes[0].saturated, lanes[1].saturated))

        writing, reading = two_port_memory(m, "copy", len(self.peek), 1 << len(write_at))
        m.d.comb += [writing.en.eq(candidate.valid), writing.addr.eq(write_at), writing.data.eq(candidate.value)]
        m.d.comb += [reading.addr.eq(Cat(self.peek_at, rows[incumbent])), self.peek.eq(reading.data)]

        with m.If(candidate.valid):
            m.d.sync += waiting.eq(1)
        with m.If(self.swap):
            m.d.sync += incumbent.eq(~incumbent)
        with m.If(self.admit & waiting):
            m.d.sync += [rows[~incumbent].eq(spare), waiting.eq(0)]
        with m.If(self.forget):
            m.d.sync += [rows[0].eq(0), rows[1].eq(0), waiting.eq(0)]
        return m
