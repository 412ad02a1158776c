"""The sample-by-sample loops that run a filter, in floating point and bit for bit. Each carries its state in place."""

import numpy as np
from numba import njit

from evoiir_sim.model.rounding import round_direct, saturate, split_total


@njit(cache=True, nogil=True, fastmath={"contract"})
def run_float(u: np.ndarray, sections: np.ndarray, chained: bool, state: np.ndarray, y: np.ndarray) -> None:
    """Adds the sections' output to `y`. Transposed direct form II, two numbers of state a section."""
    for n in range(len(u)):
        value, total = u[n], 0.0
        for k in range(len(sections)):
            out = sections[k, 0] * value + state[k, 0]
            state[k, 0] = sections[k, 1] * value + state[k, 1] - sections[k, 4] * out
            state[k, 1] = sections[k, 2] * value - sections[k, 5] * out
            if chained:
                value = out
            else:
                total += out
        y[n] += value if chained else total


def run_sections(sections: np.ndarray, u: np.ndarray) -> np.ndarray:
    """A cascade's output, from rest."""
    y = np.zeros(len(u))
    run_float(np.require(u, float, ["C", "W"]), np.ascontiguousarray(sections), True, np.zeros((len(sections), 2)), y)
    return y


@njit(cache=True, nogil=True)
def run_fixed(
    u: np.ndarray,
    direct: np.ndarray,
    sections: np.ndarray,
    chained: bool,
    fraction_bits: int,
    data_max: int,
    state: np.ndarray,
    y: np.ndarray,
) -> int:
    """Fills `y` by `NumberFormat`'s arithmetic and returns how many samples saturated anywhere.

    `u` starts with the earlier samples that the direct taps reach back to. A row of `state` is a section's last two
    inputs, its last two outputs and its remainder.
    """
    past = len(u) - len(y)
    saturations = 0
    for n in range(len(y)):
        value, total = u[past + n], 0
        for k in range(len(direct)):
            total += direct[k] * u[past + n - k]
        wide = round_direct(total, fraction_bits)
        summed = saturate(wide, data_max)
        clipped = summed != wide
        for k in range(len(sections)):
            total = state[k, 4] + sections[k, 0] * value + sections[k, 1] * state[k, 0] + sections[k, 2] * state[k, 1]
            total -= sections[k, 4] * state[k, 2] + sections[k, 5] * state[k, 3]
            wide, state[k, 4] = split_total(total, fraction_bits)
            out = saturate(wide, data_max)
            clipped |= out != wide
            state[k, 1], state[k, 0] = state[k, 0], value
            state[k, 3], state[k, 2] = state[k, 2], out
            if chained:
                value = out
            else:
                summed += out
        wide = value if chained else summed
        y[n] = saturate(wide, data_max)
        saturations += clipped or y[n] != wide
    return saturations
