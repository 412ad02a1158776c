"""An ideal stereo DAC and ADC for the simulated board, with a circuit between them."""

import ctypes
from collections.abc import Callable
from typing import Any

# Once a frame: from the left and right outputs to the left and right inputs, as shares of full scale.
Circuit = Callable[[float, float], tuple[float, float]]

_FULL_SCALE = 1 << 23
_PLACES = (39, 7)  # of each 24-bit word's lowest bit in a frame of 64: its top bit is one clock after the word clock


def frame_exchange(circuit: Circuit) -> Any:
    """The harness's callback."""

    def exchange(frame: int) -> int:
        words = [((frame >> place) + _FULL_SCALE) % (2 * _FULL_SCALE) - _FULL_SCALE for place in _PLACES]
        heard = circuit(words[0] / _FULL_SCALE, words[1] / _FULL_SCALE)
        words = [min(max(round(value * _FULL_SCALE), -_FULL_SCALE), _FULL_SCALE - 1) for value in heard]
        return sum(word % (2 * _FULL_SCALE) << place for word, place in zip(words, _PLACES, strict=True))

    return ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64)(exchange)
