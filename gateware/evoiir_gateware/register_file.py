"""The spec's register groups on the link's bus."""

from typing import Any

from amaranth import Array, Module, Value

from evoiir_gateware.layouts import register_layout
from evoiir_gateware.pipeline import data_register
from evoiir_gateware.spec.preset import index_bits
from evoiir_gateware.spec.registers import REGISTER_WORD_BITS, registers_of


def _words(group: Any, values: Any) -> list[Value]:
    starts = [(r.name, word * REGISTER_WORD_BITS) for r in registers_of(group) for word in range(r.words)]
    return [values[name][start : start + REGISTER_WORD_BITS] for name, start in starts]


def written_registers(m: Module, group: Any, bus: Any, write: Value) -> Any:
    values = data_register(register_layout(group), group.__name__.lower())
    words = _words(group, values)
    for address, word in enumerate(words):
        with m.If(write & (bus.address[: index_bits(len(words))] == address)):
            m.d.sync += word.eq(bus.write_data)
    return values


def addressed_word(group: Any, values: Any, bus: Any) -> Value:
    words = _words(group, values)
    return Array(words)[bus.address[: index_bits(len(words))]].as_value()
