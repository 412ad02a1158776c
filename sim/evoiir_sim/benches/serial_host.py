"""A host at the design's UART pins, written from the spec alone."""

import logging
from collections.abc import Iterable

from cocotb.triggers import SimTimeoutError, with_timeout
from cocotbext.uart import UartSink, UartSource

from evoiir_gateware.spec.frames import ANSWER, HEADER, Header, Operation, decode_frame, encode_frame
from evoiir_sim.benches.harness import Bench

_SILENT_CYCLES = 4000  # the longest answer starts sooner


def serial_pins(bench: Bench, clocks_per_bit: int, baud_error: float = 0) -> tuple[UartSource, UartSink]:
    baud = 1e12 / (bench.period_ps * clocks_per_bit) * (1 + baud_error)
    for pin in (bench.top.rx, bench.top.tx):
        logging.getLogger(f"cocotb.{pin._path}").setLevel(logging.WARNING)
    return UartSource(bench.top.rx, baud), UartSink(bench.top.tx, baud)


class SerialHost:
    def __init__(self, bench: Bench, clocks_per_bit: int, baud_error: float = 0) -> None:
        self.bench, self.session, self.sequence = bench, 0x1234, 0
        self.source, self.sink = serial_pins(bench, clocks_per_bit, baud_error)
        self._byte_cycles = 10 * clocks_per_bit

    def pack(self, words: Iterable[int]) -> bytes:
        size = self.bench.preset.word_bytes
        return b"".join((int(word) % 256**size).to_bytes(size, "little") for word in words)

    async def send(self, raw: bytes) -> None:
        await self.source.write(raw)
        await self.source.wait()

    async def answer(self, patience: int = _SILENT_CYCLES) -> tuple[Header, list[int]] | None:
        """None if the design stays silent for that many cycles."""
        raw, wait = b"", (patience + 2 * self._byte_cycles) * self.bench.period_ps
        try:
            while raw.count(0) < 2:
                raw += await with_timeout(self.sink.read(), wait, "ps")
        except SimTimeoutError:
            assert not raw, "the answer broke off"
            return None
        frame, size = decode_frame(raw[1:-1]), self.bench.preset.word_bytes
        assert frame and raw == encode_frame(frame), f"a damaged answer: {raw.hex()}"
        words = [int.from_bytes(frame[at : at + size], "little") for at in range(HEADER.size, len(frame), size)]
        return Header(*HEADER.unpack_from(frame)), words

    async def exchange(self, header: Header, words: Iterable[int] = ()) -> tuple[int, list[int]]:
        """The session that owns the board, and the words that were read."""
        await self.send(encode_frame(HEADER.pack(*header) + self.pack(words)))
        answered = await self.answer()
        assert answered, f"no answer to {header}"
        answer, read = answered
        assert answer == header._replace(operation=header.operation | ANSWER, session=answer.session)
        assert len(read) == (header.words if header.operation == Operation.READ else 0)
        return answer.session, read

    def header(self, operation: int, region: int = 0, address: int = 0, words: int = 0) -> Header:
        self.sequence = (self.sequence + 1) % 256
        return Header(operation, self.session, self.sequence, region, address, words)

    async def claim(self) -> None:
        assert await self.exchange(self.header(Operation.CLAIM)) == (self.session, [])

    async def read(self, region: int, address: int, count: int) -> list[int]:
        return (await self.exchange(self.header(Operation.READ, region, address, count)))[1]

    async def write(self, region: int, address: int, words: Iterable[int]) -> None:
        words = list(words)
        owner, _ = await self.exchange(self.header(Operation.WRITE, region, address, len(words)), words)
        assert owner == self.session
