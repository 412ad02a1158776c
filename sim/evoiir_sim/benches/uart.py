"""The UART, at the preset's own baud, against cocotbext-uart."""

from typing import Any

import numpy as np
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.link.uart import UartReceiver, UartTransmitter
from evoiir_gateware.spec.preset import Preset
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.benches.serial_host import serial_pins


class Uart(wiring.Component):
    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        streams = {"received": Out(stream.Signature(8, always_ready=True)), "to_send": In(stream.Signature(8))}
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), **streams})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = UartReceiver(self.clocks_per_bit)
        m.submodules.transmitter = transmitter = UartTransmitter(self.clocks_per_bit)
        wiring.connect(m, receiver.bytes, wiring.flipped(self.received))
        wiring.connect(m, wiring.flipped(self.to_send), transmitter.bytes)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        return m


def design(preset: Preset) -> Uart:
    return Uart(preset.clocks_per_bit)


def _listen(bench: Bench) -> bytearray:
    received = bytearray()
    bench.every_cycle = [lambda: received.append(bench["received__payload"]) if bench["received__valid"] else None]
    return received


async def _both_ways(bench: Bench, baud_error: float) -> None:
    clocks = bench.preset.clocks_per_bit
    source, sink = serial_pins(bench, clocks, baud_error)
    content, received, takes = b"\x00\xff\x55\x80\x01" + bench.random.bytes(5), _listen(bench), []
    await source.write(content)
    for byte in content:
        bench.set(to_send__valid=1, to_send__payload=byte)
        await bench.until("to_send__ready")
        takes.append(bench.cycle)
    bench.set(to_send__valid=0)
    await bench.tick(15 * clocks)
    assert received == content and sink.read_nowait() == content
    assert set(np.diff(takes)) == {10 * clocks}


@check
async def both_ways_with_a_host_2_percent_fast(bench: Bench) -> None:
    await _both_ways(bench, 0.02)


@check
async def both_ways_with_a_host_2_percent_slow(bench: Bench) -> None:
    await _both_ways(bench, -0.02)


@check
async def a_glitch_and_a_byte_without_its_stop_bit_are_dropped(bench: Bench) -> None:
    clocks, received = bench.preset.clocks_per_bit, _listen(bench)
    source, _ = serial_pins(bench, clocks)
    for low in (1, clocks * 39 // 4):
        bench.set(rx=0)
        await bench.tick(low)
        bench.set(rx=1)
        await bench.tick(12 * clocks)
    await source.write(b"\xa7")
    await bench.tick(12 * clocks)
    assert received == b"\xa7"
