"""A bad cable: a pseudo-terminal that passes bytes to and from a board, and damages them on the way."""

import os
import random
import select
import termios
import threading
import time
import tty
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from serial import SerialBase

FAULT_KINDS = ("drop", "flip", "double", "junk")
_TICK = 0.001  # seconds


@dataclass(frozen=True)
class Faults:
    rate: float = 0.0  # the share of bytes that suffer one of `kinds`, in each direction
    kinds: tuple[str, ...] = FAULT_KINDS
    latency: float = 0.0  # seconds that each answer is held back, as by an FTDI bridge
    baud: int | None = None  # the board hears only a host that has set this rate


class Damage:
    """Seeded, and the same for a stream however it is cut up. `count` is the number of faults so far."""

    def __init__(self, seed: str) -> None:
        self._random, self.count = random.Random(seed), 0

    def __call__(self, content: bytes, faults: Faults) -> bytes:
        draw, damaged = self._random, bytearray()
        for byte in content:
            kind = draw.choice(faults.kinds) if draw.random() < faults.rate else None
            self.count += kind is not None
            if kind == "junk":
                damaged += draw.randbytes(draw.randint(1, 8))
            elif kind == "flip":
                byte ^= 1 << draw.randrange(8)
            elif kind == "double":
                damaged.append(byte)
            if kind != "drop":
                damaged.append(byte)
        return bytes(damaged)


class Relay:
    """Serves `board`, a real or simulated port, as `name` while in its `with` block. `faults` may change meanwhile."""

    def __init__(self, board: SerialBase, faults: Faults | None = None, seed: int = 0) -> None:
        self.board, self.faults = board, faults or Faults()
        self.to_board, self.to_host = Damage(f"{seed} to the board"), Damage(f"{seed} to the host")
        self.requests = 0  # bursts of bytes from the host
        self._unplugged, self._board_lock = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.name = os.ttyname(self._theirs)
        self.board.timeout = _TICK
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def unplug(self) -> None:
        if not self._unplugged.is_set():
            self._unplugged.set()
            self._thread.join()
            os.close(self._ours)
            os.close(self._theirs)

    def reset_board(self) -> None:
        """Opening a simulated board's port powers it up."""
        with self._board_lock:
            self.board.close()
            self.board.open()

    def _serve(self) -> None:
        held: deque[tuple[float, bytes]] = deque()
        working = False
        while not self._unplugged.is_set():
            asked = select.select([self._ours], [], [], 0 if working else _TICK)[0]
            request, faults = os.read(self._ours, 4096) if asked else b"", self.faults
            self.requests += bool(request)
            with self._board_lock:
                if request and self._heard_at(faults.baud):
                    self.board.write(self.to_board(request, faults))
                answer = self.board.read(1) + self.board.read(self.board.in_waiting)
                working = getattr(self.board, "active", True)
            if answer:
                held.append((time.monotonic() + faults.latency, self.to_host(answer, faults)))
            while held and held[0][0] <= time.monotonic():
                with suppress(BlockingIOError):  # as on a wire, what nobody reads is lost
                    os.write(self._ours, held.popleft()[1])

    def _heard_at(self, baud: int | None) -> bool:
        return baud is None or termios.tcgetattr(self._theirs)[5] == getattr(termios, f"B{baud}")
