"""Requests and answers over a serial port that may lose, change or delay bytes."""

import secrets
import time
from collections.abc import Iterable, Iterator

import numpy as np
import serial
from numpy.typing import NDArray

from evoiir_gateware.errors import EvoiirError
from evoiir_gateware.spec.frames import ANSWER, HEADER, MAX_DATA_BYTES, Header, Operation, decode_frame, encode_frame
from evoiir_gateware.spec.memory_map import Region

_FIRST_WAIT, _LONGEST_WAIT, _PATIENCE = 0.1, 1.0, 8.0  # seconds
_READ_WAIT = 0.02


class LinkError(EvoiirError):
    pass


class Link:
    """Claims the board, then reads and writes its words."""

    def __init__(self, port: serial.SerialBase) -> None:
        self._port = port
        port.timeout = _READ_WAIT
        self._session, self._sequence = secrets.randbelow(0xFFFF) + 1, secrets.randbelow(256)
        self._received = b""
        self._exchange(Operation.CLAIM)
        self.word_bytes = len(self._exchange(Operation.READ, Region.IDENTITY, words=1))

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
            count = np.searchsorted(left, left[0] + MAX_DATA_BYTES // self.word_bytes)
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
        wait, give_up = _FIRST_WAIT, time.monotonic() + _PATIENCE
        while time.monotonic() < give_up:
            self._send(request)
            deadline = time.monotonic() + wait
            while time.monotonic() < deadline:
                for frame in self._frames():
                    answer = Header(*HEADER.unpack_from(frame))
                    if answer == header._replace(operation=operation | ANSWER, session=answer.session):
                        self._check_owner(answer.session)
                        return frame[HEADER.size :]
            wait = min(2 * wait, _LONGEST_WAIT)
        raise LinkError(f"no answer from a board on {self._port.name}: run `evoiir doctor` to find out why")

    def _check_owner(self, session: int) -> None:
        if session != self._session:
            event = "was taken over by another program" if session else "was reset"
            raise LinkError(f"the board on {self._port.name} {event}")

    def _send(self, request: bytes) -> None:
        try:
            self._port.write(request)
        except OSError as error:
            raise LinkError(f"lost the board on {self._port.name}: {error}") from error

    def _frames(self) -> list[bytes]:
        try:
            self._received += self._port.read(max(1, self._port.in_waiting))
        except OSError as error:
            raise LinkError(f"lost the board on {self._port.name}: {error}") from error
        *ended, self._received = self._received.split(b"\0")
        return [frame for frame in map(decode_frame, ended) if frame]
