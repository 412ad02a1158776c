"""All the lanes, running in step on the same samples."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.filtering.lane import Lane, LaneControl
from evoiir_gateware.filtering.sequencer import instruction_layout
from evoiir_gateware.pipeline import delayed
from evoiir_gateware.spec.preset import Preset, index_bits

GROUP_LANES = 8


def coefficient_write(preset: Preset) -> data.StructLayout:
    word = signed(preset.format.coefficient_bits)
    return data.StructLayout({"slot": preset.gene_index_bits, "member": preset.member_bits, "value": word, "valid": 1})


class LaneBank(wiring.Component):
    """Holds a whole population's coefficients, and runs the batch of `lanes` members that `member` belongs to.

    `squares` and `saturated` are that member's, `latency` cycles after it is named. More lanes than one group form a
    chain of groups a register apart, so that no wire has to cross the chip in one cycle.
    """

    def __init__(self, preset: Preset) -> None:
        self.preset = preset
        self.groups = -(-preset.lanes // GROUP_LANES)
        self.latency = 0 if self.groups == 1 else self.groups + 2
        super().__init__(
            {
                "instruction": In(instruction_layout(preset)),
                "write": In(coefficient_write(preset)),
                "member": In(preset.member_bits),
                "clear": In(1),
                "squares": Out(preset.squares_bits),
                "saturated": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        preset, hop = self.preset, self.groups > 1
        lane_bits, size = index_bits(preset.lanes), min(preset.lanes, GROUP_LANES)
        instruction, write, member, clear = self.instruction, self.write, self.member, self.clear
        tally: Any = 0
        for group in range(self.groups):
            instruction, write, member, clear = (
                delayed(m, value, hop, f"{name}_{group}")
                for name, value in {
                    "instruction": instruction,
                    "write": write,
                    "member": member,
                    "clear": clear,
                }.items()
            )
            m.submodules[f"control_{group}"] = control = LaneControl(preset)
            m.d.comb += control.instruction.eq(instruction)
            tallies = []
            for number in range(group * size, (group + 1) * size):
                m.submodules[f"lane_{number}"] = lane = Lane(preset, preset.max_population // preset.lanes)
                m.d.comb += [
                    lane.control.eq(control.control),
                    lane.row.eq(member[lane_bits:]),
                    lane.clear.eq(clear),
                    lane.write.eq(write.valid & (write.member[:lane_bits] == number)),
                    lane.write_at.eq(Cat(write.slot, write.member[lane_bits:])),
                    lane.coefficient.eq(write.value),
                ]
                tallies.append(Cat(lane.squares, lane.saturated))
            named = delayed(m, Array(tallies)[member[: index_bits(size)]].as_value(), hop, f"named_{group}")
            here = member[index_bits(size) : lane_bits] == group
            tally = delayed(m, Mux(here, named, tally), hop, f"tally_{group}")
        m.d.comb += Cat(self.squares, self.saturated).eq(tally)
        return m
