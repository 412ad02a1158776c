"""The simulated board as a pyserial port."""

import ctypes
import math
import time
from typing import Any

from serial import PortNotOpenError, SerialBase

from evoiir_gateware.spec.preset import Preset
from evoiir_sim.board.compiling import compiled_library
from evoiir_sim.board.converters import Circuit, frame_exchange

_SLICE_BYTES = 16  # the clock runs this many byte times between looks at the wall clock


class SimulatedPort(SerialBase):
    """Every byte crosses the design's UART pins bit by bit.

    The board's clock runs only inside `read`, so a host waits by reading with a timeout. Opening the port powers it up.
    A live preset's converters are wired to `circuit`; without one, the ADC hears silence.
    """

    def __init__(self, preset: Preset, circuit: Circuit | None = None, **settings: Any) -> None:
        self.preset, self._exchange = preset, circuit and frame_exchange(circuit)
        super().__init__("sim", **{"baudrate": preset.baud} | settings)

    def open(self) -> None:
        library = self._library = ctypes.CDLL(str(compiled_library(self.preset)))
        library.board_new.restype, library.board_active.restype = ctypes.c_void_p, ctypes.c_bool
        self._board = ctypes.c_void_p(library.board_new())
        library.board_connect(self._board, self._exchange)
        self._to_board, self._from_board = bytearray(), bytearray()
        self.cycles = 0
        self.is_open = True

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._library.board_delete(self._board)

    def _reconfigure_port(self) -> None:
        pass

    @property
    def out_waiting(self) -> int:
        return len(self._to_board)

    @property
    def in_waiting(self) -> int:
        return len(self._from_board)

    @property
    def active(self) -> bool:
        """The board has something to do. Otherwise its cycles change nothing, and are skipped."""
        return bool(self._to_board) or self._library.board_active(self._board)

    def reset_input_buffer(self) -> None:
        self._from_board.clear()

    def write(self, content: Any) -> int:
        self._to_board += content
        return len(content)

    def read(self, size: int = 1) -> bytes:
        if not self.is_open:
            raise PortNotOpenError
        deadline = time.monotonic() + (math.inf if self.timeout is None else self.timeout)
        while len(self._from_board) < size and self.active and time.monotonic() < deadline:
            self._run_slice()
        content = bytes(self._from_board[:size])
        del self._from_board[:size]
        return content

    def _run_slice(self) -> None:
        cycles = _SLICE_BYTES * 10 * self.preset.clocks_per_bit
        offered = bytes(self._to_board[: _SLICE_BYTES + 1])
        count, received = ctypes.c_uint(len(offered)), ctypes.create_string_buffer(2 * _SLICE_BYTES)
        given = self._library.board_run(self._board, cycles, offered, ctypes.byref(count), received)
        del self._to_board[: count.value]
        self._from_board += received.raw[:given]
        self.cycles += cycles
