"""Requests and answers over a serial port that may lose, change or delay bytes."""

import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import serial
from numpy.typing import NDArray

from evoiir.devices.round_trips import RoundTrips
from evoiir_gateware.errors import EvoiirError
from evoiir_gateware.spec.frames import (
    ANSWER,
    CRC_BYTES,
    HEADER,
    MAX_DATA_BYTES,
    MAX_FRAME_BYTES,
    Header,
    Operation,
    decode_frame,
    encode_frame,
)
from evoiir_gateware.spec.identity import IDENTITY_BYTES, Identity, WrongProtocolError
from evoiir_gateware.spec.memory_map import Region

PATIENCE = 5.0  # seconds without an answer before a board counts as gone
# Time alone is no proof: it passes while the host sleeps, and a slow board on a bad line gets few tries in it.
_LEAST_TRIES_TO_FIND, _LEAST_TRIES = 4, 16
_LEAST_DATA_BYTES = 60  # a group of registers always fits one frame
_READ_WAIT = 0.005


class LinkError(EvoiirError):
    pass


class NoAnswerError(LinkError):
    """`heard` counts the bytes that came instead."""

    def __init__(self, port: str, heard: int = 0) -> None:
        what = "only damaged answers" if heard else "no answer"
        super().__init__(f"{what} from a board on {port}: run `evoiir doctor` to find out why")
        self.heard = heard


class FrameReader:
    """Finds the whole frames in a stream of bytes, however it is cut up and whatever lies between them."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, received: bytes) -> list[bytes]:
        *ended, unfinished = (self._unfinished + received).split(b"\0")
        self._unfinished = unfinished[: MAX_FRAME_BYTES + 2]  # too long already, so the rest cannot matter
        return [frame for frame in map(decode_frame, ended) if frame]


class Link:
    """Claims the board, then reads and writes its words. Without `claim` it only reads, and disturbs no other host.

    `exchanges`, `repeats` and `line_bytes` count requests, requests sent again, and bytes in both directions.
    """

    def __init__(self, port: serial.SerialBase, *, claim: bool = True, patience: float = PATIENCE) -> None:
        self._port, self._claims, self.patience = port, claim, patience
        with self._port_in_use():
            port.timeout = _READ_WAIT
        self._session, self._sequence = secrets.randbelow(0xFFFF) + 1, secrets.randbelow(256)
        self._reader, self._round_trips = FrameReader(), RoundTrips()
        self.exchanges = self.repeats = self.line_bytes = 0
        self.word_bytes, self._data_bytes = 2, MAX_DATA_BYTES
        if claim:
            self._exchange(Operation.CLAIM)
        self.word_bytes = len(self._exchange(Operation.READ, Region.IDENTITY, words=1))

    def identity(self) -> Identity:
        content = self.read(Region.IDENTITY, 0, IDENTITY_BYTES // 2).astype("<u2").tobytes()
        try:
            return Identity.from_bytes(content)
        except (KeyError, TypeError, ValueError) as error:
            raise WrongProtocolError(
                f"the board on {self._port.name} holds another release's bitstream: run `evoiir flash`"
            ) from error

    def read(self, region: Region, address: int, count: int) -> NDArray[np.int64]:
        return self.gather(region, address + np.arange(count))

    def write(self, region: Region, address: int, words: Iterable[int]) -> None:
        values = np.fromiter(words, np.int64)
        self.scatter(region, address + np.arange(len(values)), values)

    def gather(self, region: Region, addresses: NDArray) -> NDArray[np.int64]:
        """Words between the wanted ones are read too, as bytes cost less than round trips."""
        words = np.zeros(addresses.max() + 1, np.int64)
        for start, stop in self._spans(addresses):
            parts = np.frombuffer(self._exchange(Operation.READ, region, start, stop - start), np.uint8)
            words[start:stop] = parts.reshape(-1, self.word_bytes) @ 256 ** np.arange(self.word_bytes)
        return words[addresses]

    def scatter(self, region: Region, addresses: NDArray, values: NDArray) -> None:
        """Words between the given ones may be set to zero."""
        words = np.zeros(addresses.max() + 1, "<i8")
        words[addresses] = values
        parts = words.view(np.uint8).reshape(-1, 8)[:, : self.word_bytes]
        for start, stop in self._spans(addresses):
            self._exchange(Operation.WRITE, region, start, stop - start, parts[start:stop].tobytes())

    def _spans(self, addresses: NDArray) -> Iterator[tuple[int, int]]:
        """The fewest frames that cover the addresses."""
        left = np.unique(addresses)
        while len(left):
            count = np.searchsorted(left, left[0] + self._data_bytes // self.word_bytes)
            yield int(left[0]), int(left[count - 1]) + 1
            left = left[count:]

    def wait(self, seconds: float) -> None:
        """Waits by listening, which is also when a simulated board runs."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._frames()

    def _exchange(self, operation: int, region: int = 0, address: int = 0, words: int = 0, data: bytes = b"") -> bytes:
        self._sequence = (self._sequence + 1) % 256
        header = Header(operation, self._session, self._sequence, region, address, words)
        request = encode_frame(HEADER.pack(*header) + data)
        size = 2 * (HEADER.size + CRC_BYTES) + words * self.word_bytes
        give_up = time.monotonic() + self.patience + 4 * self._round_trips.expected(size)
        least_tries = _LEAST_TRIES if self.exchanges else _LEAST_TRIES_TO_FIND
        sent: list[float] = []
        heard = -self.line_bytes
        for wait in self._round_trips.waits(size):
            if len(sent) >= least_tries and time.monotonic() > give_up:
                break
            sent.append(time.monotonic())
            self._send(request)
            answer = self._answer_to(header, deadline=sent[-1] + wait)
            if answer is not None:
                self._round_trips.note(size, sent, time.monotonic())
                self._count(repeats=len(sent) - 1)
                return answer
        heard += self.line_bytes - len(sent) * len(request)
        raise NoAnswerError(self._port.name, heard)

    def _count(self, repeats: int) -> None:
        """On a bad line frames get shorter, as fewer of those are hit."""
        self.exchanges, self.repeats = self.exchanges + 1, self.repeats + repeats
        if repeats > 1:
            self._data_bytes = max(self._data_bytes // 2, _LEAST_DATA_BYTES)
        elif not repeats:
            self._data_bytes = min(self._data_bytes + 8, MAX_DATA_BYTES)

    def _answer_to(self, header: Header, deadline: float) -> bytes | None:
        """Answers to earlier requests are passed over. A host that was held up still reads what came meanwhile."""
        while True:
            late = time.monotonic() > deadline
            for frame in self._frames():
                answer = Header(*HEADER.unpack_from(frame))
                if answer == header._replace(operation=header.operation | ANSWER, session=answer.session):
                    self._check_owner(answer.session)
                    return frame[HEADER.size :]
            if late:
                return None

    def _check_owner(self, session: int) -> None:
        if self._claims and session != self._session:
            event = "was taken over by another program" if session else "was reset"
            raise LinkError(f"the board on {self._port.name} {event}")

    def _send(self, request: bytes) -> None:
        with self._port_in_use():
            self._port.write(request)
        self.line_bytes += len(request)

    def _frames(self) -> list[bytes]:
        with self._port_in_use():
            received = self._port.read(max(1, self._port.in_waiting))
        self.line_bytes += len(received)
        return self._reader.feed(received)

    @contextmanager
    def _port_in_use(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LinkError(
                f"lost the board on {self._port.name}: it was unplugged, or another program uses its port ({error})"
            ) from error
