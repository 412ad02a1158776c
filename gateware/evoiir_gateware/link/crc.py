"""The frames' checksum."""

from typing import Any

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.crc.catalog import CRC32_ETHERNET
from amaranth.lib.wiring import In, Out

from evoiir_gateware.pipeline import data_register


class ByteCrc(wiring.Component):
    """zlib's CRC-32, a bit a cycle: bytes are dozens of cycles apart, and this takes a third of the logic.

    `matches` says that the bytes since `clear` end in their own CRC. It and `value` hold while `idle`.
    """

    def __init__(self) -> None:
        super().__init__(
            {"clear": In(1), "add": In(1), "byte": In(8), "idle": Out(1), "value": Out(32), "matches": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        processor = CRC32_ETHERNET(data_width=1).create()
        m.submodules.processor = ResetInserter(self.clear)(processor)
        bits = data_register(8, "bits")
        left = Signal(range(9))
        m.d.comb += [processor.data.eq(bits[0]), processor.valid.eq(~self.idle), self.idle.eq(left == 0)]
        m.d.comb += [self.value.eq(processor.crc), self.matches.eq(processor.match_detected)]
        m.d.sync += [bits.eq(bits >> 1), left.eq(left - ~self.idle)]
        with m.If(self.add):
            m.d.sync += [bits.eq(self.byte), left.eq(8)]
        with m.If(self.clear):
            m.d.sync += left.eq(0)
        return m
