"""The spec's register groups as Amaranth layouts."""

from typing import Any

from amaranth.lib import data

from evoiir_gateware.spec.registers import registers_of


def register_layout(group: Any) -> data.StructLayout:
    return data.StructLayout({register.name: register.bits for register in registers_of(group)})
