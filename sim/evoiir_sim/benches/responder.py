"""Requests at the UART pins, and the bus behind them."""

from typing import Any

import cocotb
from amaranth import Cat, Module
from amaranth.lib import wiring
from cocotb.triggers import RisingEdge

from evoiir_gateware.link.responder import READ_CYCLES, Responder
from evoiir_gateware.pipeline import delayed
from evoiir_gateware.spec.frames import ANSWER, HEADER, MAX_DATA_BYTES, Operation, encode_frame
from evoiir_gateware.spec.preset import Preset
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.benches.serial_host import SerialHost

_CLOCKS_PER_BIT = 4
_SILENCE = 400  # cycles; an answer without data starts well within this


class SlowBus(wiring.Component):
    """A responder whose reads give a word made of region and address, as late as it allows."""

    def __init__(self, word_bytes: int) -> None:
        self.responder = Responder(_CLOCKS_PER_BIT, word_bytes)
        members = self.responder.signature.members
        bus = members["bus"].signature.members
        super().__init__({name: members[name] for name in ("rx", "tx")} | {n: bus[n] for n in _WATCHED})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.responder = link = self.responder
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx)]
        m.d.comb += [getattr(self, name).eq(getattr(link.bus, name)) for name in _WATCHED]
        m.d.comb += link.bus.read_data.eq(delayed(m, Cat(link.bus.address, link.bus.region), READ_CYCLES, "word"))
        return m


_WATCHED = ("region", "address", "write_data", "write")


def design(preset: Preset) -> SlowBus:
    return SlowBus(preset.word_bytes)


async def _connect(bench: Bench) -> tuple[SerialHost, list[tuple[int, int, int]]]:
    """A host that owns the board, and the writes that reach the bus."""
    host, writes = SerialHost(bench, _CLOCKS_PER_BIT), []

    async def watch() -> None:
        while True:
            await RisingEdge(bench.top.write)
            await bench.tick()
            if bench["write"]:
                writes.append((bench["region"], bench["address"], bench["write_data"]))

    cocotb.start_soon(watch())
    await host.claim()
    return host, writes


@check
async def longest_read_and_write(bench: Bench) -> None:
    host, writes = await _connect(bench)
    count, span = MAX_DATA_BYTES // bench.preset.word_bytes, 256**bench.preset.word_bytes
    words = bench.random.integers(0, span, count).tolist()
    await host.write(9, 0x7FF0, words)
    assert writes == [(9, 0x7FF0 + n, word) for n, word in enumerate(words)]
    assert await host.read(21, 0x00F0, count) == [(21 << 16 | 0x00F0 + n) % span for n in range(count)]


@check
async def a_repeated_write_and_a_strangers_are_answered_but_not_done(bench: Bench) -> None:
    host, writes = await _connect(bench)
    header = host.header(Operation.WRITE, 5, 0, 1)
    strangers = [header._replace(session=host.session ^ bit, sequence=77) for bit in (0x0001, 0x8000)]
    for request in (header, *strangers, header):
        assert await host.exchange(request, [3]) == (host.session, [])
    assert writes == [(5, 0, 3)]


@check
async def a_reset_shows_as_session_zero_and_refuses_writes(bench: Bench) -> None:
    host, writes = await _connect(bench)
    await bench.reset()
    assert await host.exchange(host.header(Operation.WRITE, 5, 0, 1), [1]) == (0, [])
    assert not writes


@check
async def echoes_and_damaged_requests_get_no_answer(bench: Bench) -> None:
    host, writes = await _connect(bench)
    echo = encode_frame(HEADER.pack(*host.header(Operation.WRITE | ANSWER, 5, 0, 1)) + host.pack([1]))
    damaged = bytearray(encode_frame(HEADER.pack(*host.header(Operation.WRITE, 5, 0, 1)) + host.pack([2])))
    damaged[bench.integer(1, len(damaged) - 2)] ^= 1 << bench.integer(0, 7)
    for request in (echo, bytes(damaged)):
        await host.send(request)
        assert await host.answer(_SILENCE) is None
    await host.write(5, 0, [3])
    assert writes == [(5, 0, 3)]
