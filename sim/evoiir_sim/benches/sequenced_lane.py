"""One lane with the sequencer that drives it, for its bench and its proof."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from evoiir_gateware.filtering.lane import Lane, LaneControl
from evoiir_gateware.filtering.sequencer import Sequencer
from evoiir_gateware.spec.preset import Preset

_LANE_PORTS = ("row", "write", "write_at", "coefficient", "clear", "error", "squares", "saturated")


class SequencedLane(wiring.Component):
    def __init__(self, preset: Preset) -> None:
        self.sequencer, self.control, self.lane = Sequencer(preset), LaneControl(preset), Lane(preset, rows=2)
        ports = {name: self.sequencer.signature.members[name] for name in ("sections", "samples")}
        ports |= {name: self.lane.signature.members[name] for name in _LANE_PORTS}
        super().__init__(ports | {"last": Out(1), "error_valid": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.sequencer, m.submodules.control, m.submodules.lane = self.sequencer, self.control, self.lane
        wiring.connect(m, wiring.flipped(self.samples), self.sequencer.samples)
        m.d.comb += [self.sequencer.sections.eq(self.sections), self.control.instruction.eq(self.sequencer.instruction)]
        m.d.comb += [self.lane.control.eq(self.control.control), self.last.eq(self.sequencer.instruction.last)]
        m.d.comb += self.error_valid.eq(self.control.control.error_valid)
        for name in _LANE_PORTS:
            outer, inner = getattr(self, name), getattr(self.lane, name)
            m.d.comb += inner.eq(outer) if self.signature.members[name].flow == wiring.In else outer.eq(inner)
        return m
