"""The gateware's frame parser and encoder against the spec's."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from evoiir_gateware.link.frames import FrameReceiver, FrameTransmitter
from evoiir_gateware.spec.frames import CRC_BYTES, HEADER, MAX_FRAME_BYTES, decode_frame, encode_frame
from evoiir_gateware.spec.preset import Preset
from evoiir_sim.benches.harness import Bench, check

_BYTE_CYCLES = 12  # the closest that the receiver allows
_LONGEST = MAX_FRAME_BYTES - CRC_BYTES


class Framing(wiring.Component):
    def __init__(self) -> None:
        self.parts: dict[str, wiring.Component] = {"receiver": FrameReceiver(), "transmitter": FrameTransmitter()}
        super().__init__({name: Out(part.signature) for name, part in self.parts.items()})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name, part in self.parts.items():
            m.submodules[name] = part
            wiring.connect(m, wiring.flipped(getattr(self, name)), part)
        return m


def design(preset: Preset) -> Framing:
    return Framing()


def _content(bench: Bench, length: int) -> bytes:
    return bytes(byte * bench.chance(0.7) for byte in bench.random.bytes(length))


def _damaged(bench: Bench, frame: bytes) -> bytes:
    at = bench.integer(0, len(frame) - 1)
    before, byte, after = frame[:at], frame[at : at + 1], frame[at + 1 :]
    flipped = bytes([byte[0] ^ 1 << bench.integer(0, 7)])
    junk = bench.random.bytes(bench.integer(1, 6))
    middles = (b"", flipped, byte * 2, junk + byte, b"\0" + byte)
    return [*(before + middle + after for middle in middles), before][bench.integer(0, len(middles))]


async def _feed(bench: Bench, raw: bytes) -> None:
    for byte in raw:
        await bench.pulse(receiver__bytes__valid=1, receiver__bytes__payload=byte)
        await bench.skip(_BYTE_CYCLES - 1)


async def _expect(bench: Bench, content: bytes | None) -> None:
    assert bench["receiver__full"] == (content is not None)
    if content:
        held = bytearray()
        for address in range(len(content) + 1):
            await bench.pulse(receiver__read_at=address)
            held.append(bench["receiver__byte"])
        assert held[1:] == content
        await bench.pulse(receiver__release=1)


async def _parse(bench: Bench, raw: bytes) -> list[bytes | None]:
    """Every piece that ends in a zero must be taken or refused as the spec's parser does."""
    pieces = raw.split(b"\0")[:-1]
    for piece in pieces:
        await _feed(bench, piece + b"\0")
        await _expect(bench, decode_frame(piece))
    return [decode_frame(piece) for piece in pieces]


@check
async def shortest_and_longest_frames_and_none_beyond(bench: Bench) -> None:
    for content in (bytes(HEADER.size), b"\xff" * _LONGEST):
        assert content in await _parse(bench, encode_frame(content))
    # The last would look short to a length counter that wraps.
    for length in (0, HEADER.size - 1, _LONGEST + 1, 256 + HEADER.size):
        assert not any(await _parse(bench, encode_frame(_content(bench, length))))


@check
async def damaged_frames_are_refused_and_the_next_is_taken(bench: Bench) -> None:
    for _ in range(30):
        lost, kept = (_content(bench, bench.integer(HEADER.size, HEADER.size + 3)) for _ in range(2))
        taken = await _parse(bench, _damaged(bench, encode_frame(lost)) + encode_frame(kept))
        assert taken[-1] == kept and set(taken) <= {None, lost, kept}


@check
async def a_last_run_that_ends_early_is_refused_although_the_crc_is_right(bench: Bench) -> None:
    _, code, *rest = encode_frame(b"\x01" * HEADER.size)
    assert await _parse(bench, bytes([code + 1, *rest])) == [None]


@check
async def a_held_frame_is_not_overwritten(bench: Bench) -> None:
    first, second = _content(bench, 10), _content(bench, 10)
    await _feed(bench, encode_frame(first) + encode_frame(second))
    await _expect(bench, first)
    await _feed(bench, b"\0")
    await _expect(bench, None)


@check
async def encodes_as_the_spec_under_back_pressure(bench: Bench) -> None:
    for content in (bytes(HEADER.size), b"\x01" * _LONGEST, *(_content(bench, length) for length in range(8, 14))):
        for byte in content:
            bench.set(transmitter__content__valid=1, transmitter__content__payload=byte)
            await bench.until("transmitter__content__ready")
            bench.set(transmitter__content__valid=0)
        bench.set(transmitter__send=1)
        sent = bytearray()
        while not bench["transmitter__sent"]:
            await bench.pulse(transmitter__bytes__ready=(ready := bench.chance(0.6)))
            if ready and bench["transmitter__bytes__valid"]:
                sent.append(bench["transmitter__bytes__payload"])
        bench.set(transmitter__send=0)
        assert sent == encode_frame(content)
