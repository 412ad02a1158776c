"""Registers and memories in the forms that synthesis maps well."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib.memory import Memory


def data_register(shape: Any, name: str) -> Any:
    """A register that is always written before it is read. Leaving out the reset saves a gate for each enable."""
    return Signal(shape, name=name, reset_less=True)


def delayed(m: Module, value: Any, cycles: int, name: str) -> Any:
    for stage in range(cycles):
        previous, value = value, data_register(value.shape(), f"{name}_{stage + 1}")
        m.d.sync += value.eq(previous)
    return value


def two_port_memory(m: Module, name: str, shape: Any, depth: int) -> tuple[Any, Any]:
    """A write port and a read port. Nothing relies on a word that is read while it is written."""
    m.submodules[name] = memory = Memory(shape=shape, depth=depth, init=[], attrs={"no_rw_check": 1})
    return memory.write_port(), memory.read_port()


def one_port_memory(m: Module, name: str, address: Value, write: Value, word: Value, sliced: bool = False) -> Any:
    """The word at `address` a cycle later, undefined after a write and at power-up, as in the iCE40's large RAMs.

    A `sliced` memory is a memory for each bit. Where it takes dozens of block RAMs, each bit then comes from one or two
    of them, not through a wide multiplexer that spans the chip.
    """
    shape = word.shape()
    if sliced:
        bits = Cat(one_port_memory(m, f"{name}_{place}", address, write, bit) for place, bit in enumerate(word))
        return bits.as_signed() if shape.signed else bits
    m.submodules[name] = memory = Memory(shape=shape, depth=1 << len(address), init=[], attrs={"one_port": 1})
    writing, reading = memory.write_port(), memory.read_port()
    m.d.comb += [writing.addr.eq(address), writing.data.eq(word), writing.en.eq(write)]
    m.d.comb += [reading.addr.eq(address), reading.en.eq(~write)]
    return reading.data
