"""One multiplier that runs a whole parallel filter."""

from typing import Any

from amaranth import Cat, Module, Mux, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.filtering.rounding import fits, saturate, split_total
from evoiir_gateware.filtering.sequencer import instruction_layout
from evoiir_gateware.pipeline import data_register, delayed, two_port_memory
from evoiir_gateware.spec.preset import Preset, index_bits


def error_latency(preset: Preset) -> int:
    """Cycles from a sample's last instruction to its error."""
    return 8 if preset.deep_pipeline else 6


def control_layout(preset: Preset) -> data.StructLayout:
    state_address = index_bits(preset.max_sections) + 2
    flags = (
        "square", "from_lane", "carry", "direct", "check_error", "restart_total", "add_square", "check_total",
        "write", "write_remainder", "write_output", "add_output", "restart_error", "error_valid",
    )  # fmt: skip
    wide = {name: instruction_layout(preset)[name].shape for name in ("slot", "broadcast", "minus_d")}
    return data.StructLayout({**wide, "read_at": state_address, "write_at": state_address, **dict.fromkeys(flags, 1)})


class LaneControl(wiring.Component):
    """Delays each part of an instruction to the pipeline stage that needs it, once for several lanes."""

    def __init__(self, preset: Preset) -> None:
        self.preset = preset
        super().__init__({"instruction": In(instruction_layout(preset)), "control": Out(control_layout(preset))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        now, out, deep = self.instruction, self.control, self.preset.deep_pipeline
        operands, product = 1 + deep, error_latency(self.preset) - 3
        total, output = product + 1, product + 2

        def at(stage: int, name: str, value: Any) -> None:
            m.d.comb += out[name].eq(delayed(m, value, stage, name))

        # A section's state is its remainder at word 0, and its last two outputs at words 2 and 3 by turns.
        at(0, "slot", now.slot)
        at(0, "read_at", Cat((now.parity ^ now.a1) & ~now.b0, ~now.b0, now.section))
        at(operands - 1, "broadcast", now.broadcast)
        at(operands - 1, "minus_d", now.minus_d)
        at(operands, "square", now.square)
        at(operands, "from_lane", now.square | now.a2 | now.a1)
        at(operands, "carry", now.b0)
        at(operands, "direct", now.direct)
        at(operands, "check_error", now.square & now.live)
        at(product, "restart_total", now.b0 | now.direct)
        at(product, "add_square", now.scored)
        at(total, "check_total", (now.a1 | now.direct) & now.live)
        at(total, "write_remainder", now.a1 & now.live)
        at(1, "write_output", out.write_remainder)
        at(1, "add_output", out.check_total)
        at(output, "restart_error", now.a1 & (now.section == 0))
        at(output + 1, "error_valid", now.last)

        ending = delayed(m, now.a1, total - 1, "ending")
        ended = delayed(m, ending, 1, "ended")
        place = delayed(m, Cat(now.parity, now.section), total - 1, "place")
        held = delayed(m, place, 1, "held")
        at(1, "write", ending | ended)
        at(1, "write_at", Mux(ending, Cat(0, 0, place[1:]), Cat(held[0], 1, held[1:])))
        return m


class Lane(wiring.Component):
    """The arithmetic of `NumberFormat` on one multiplier, with the error accumulator.

    The lane holds `rows` candidates and runs the one at `row`. `error` is the output less d, before saturation;
    `squares` and `saturated` gather over samples until `clear`.
    """

    def __init__(self, preset: Preset, rows: int) -> None:
        self.preset, self.rows = preset, rows
        super().__init__(
            {
                "control": In(control_layout(preset)),
                "row": In(range(rows)),
                "write": In(1),
                "write_at": In(preset.gene_index_bits + index_bits(rows)),
                "coefficient": In(signed(preset.format.coefficient_bits)),
                "clear": In(1),
                "error": Out(signed(preset.error_bits)),
                "squares": Out(preset.squares_bits),
                "saturated": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        control, number_format, deep = self.control, self.preset.format, self.preset.deep_pipeline
        data_bits, fraction_bits = number_format.data_bits, number_format.fraction_bits

        writing, reading = two_port_memory(m, "coefficients", self.coefficient.shape(), 1 << len(self.write_at))
        m.d.comb += [writing.en.eq(self.write), writing.addr.eq(self.write_at), writing.data.eq(self.coefficient)]
        m.d.comb += reading.addr.eq(Cat(control.slot, self.row))
        coefficient = delayed(m, reading.data, deep, "coefficient")
        storing, recalling = two_port_memory(m, "state", max(data_bits, fraction_bits), 1 << len(control.read_at))
        m.d.comb += recalling.addr.eq(control.read_at)
        state = delayed(m, recalling.data, deep, "state")

        error = data_register(self.error.shape(), "error")
        left = data_register(signed(max(data_bits, number_format.coefficient_bits)), "left")
        right = data_register(signed(data_bits), "right")
        addend = data_register(signed(fraction_bits + data_bits + 1), "addend")
        m.d.sync += left.eq(Mux(control.square, error[:data_bits].as_signed(), coefficient))
        # When the operand is the lane's own, the broadcast bits select it: one four-input gate a bit instead of two.
        own = error[:data_bits] & control.broadcast | state[:data_bits] & ~control.broadcast
        m.d.sync += right.eq(Mux(control.from_lane, own, control.broadcast))
        # The remainder, the direct tap's rounding and -d all enter through the multiplier's own adder.
        low = state[:fraction_bits] & control.carry.replicate(fraction_bits) | control.direct << fraction_bits - 1
        m.d.sync += addend.eq(Cat(low[:fraction_bits], control.minus_d))

        product = data_register(signed(len(left) + len(right)), "product")
        m.d.sync += product.eq(delayed(m, left * right, deep, "bare") + delayed(m, addend, deep, "addend"))

        total = data_register(signed(number_format.accumulator_bits), "total")
        m.d.sync += total.eq(Mux(control.restart_total, product, total + product))
        unsaturated, remainder = split_total(total, fraction_bits)
        output = data_register(signed(data_bits), "output")
        m.d.sync += output.eq(saturate(unsaturated, data_bits))
        word = Mux(control.write_remainder, remainder, 0) | Mux(control.write_output, output.as_unsigned(), 0)
        m.d.comb += [storing.en.eq(control.write), storing.addr.eq(control.write_at), storing.data.eq(word)]
        with m.If(control.add_output):
            m.d.sync += error.eq(Mux(control.restart_error, output, error + output))

        squares, saturated = data_register(len(self.squares), "squares"), data_register(1, "saturated")
        with m.If(control.add_square):
            m.d.sync += squares.eq(squares + product[: 2 * data_bits - 1])
        with m.If(control.check_total & ~fits(unsaturated, data_bits) | control.check_error & ~fits(error, data_bits)):
            m.d.sync += saturated.eq(1)
        with m.If(self.clear):
            m.d.sync += [squares.eq(0), saturated.eq(0)]
        m.d.comb += [self.error.eq(error), self.squares.eq(squares), self.saturated.eq(saturated)]
        return m
