"""The thesis's simulations, in which every batch of candidates is scored on a window of samples never seen before.

Plant and candidates both begin each window at rest, so the true coefficients score zero.
"""

from itertools import count
from typing import Literal

import numpy as np
from numpy.random import Generator

from evoiir.methods.space import Space
from evoiir.plants import Plant
from evoiir.structures.form import Form

Wanted = Literal["sines", "square", "prbs"]
Signals = dict[str, np.ndarray]

_SAMPLES_AT_ONCE = 12_800
_RESPONSE = 1024  # samples of the impulse response that give the true error
_TEST, _SHOWN = 4000, 200


class Identification:
    """`noise` is the power of white noise added to the plant's output."""

    noisy = True

    def __init__(self, plant: Plant, form: Form, window: int, noise: float, rng: Generator) -> None:
        self.space = Space(form.lower, form.upper, form.names)
        self._plant, self._form, self._window, self._noise, self._rng = plant, form, window, noise, rng
        self._pulse = np.pad(plant.colouring, (0, _RESPONSE))
        self._answer = plant.respond(self._pulse)
        self._energy = float(np.sum(self._answer**2))
        self.power = self._energy * (1.0 if plant.signal == "gaussian" else float(plant.excite(_TEST, rng).var()))
        self._spectrum = np.fft.rfft(plant.filter.impulse_response(window), 2 * window)
        self._windows = (pair for _ in count() for pair in zip(*self._block(), strict=True))

    def cost(self, genes: np.ndarray) -> np.ndarray:
        return self._form.errors(genes, *next(self._windows))

    def nmse(self, genes: np.ndarray) -> np.ndarray:
        return self._form.errors(genes, self._pulse, self._answer) * (len(self._pulse) / self._energy)

    def _block(self) -> tuple[np.ndarray, np.ndarray]:
        x, d = self._noise_free_block()
        return x, d + np.sqrt(self._noise) * self._rng.standard_normal(d.shape) if self._noise else d

    def _noise_free_block(self) -> tuple[np.ndarray, np.ndarray]:
        rows = _SAMPLES_AT_ONCE // self._window + 1
        x = self._plant.excite(rows * self._window, self._rng).reshape(rows, -1)
        return x, np.fft.irfft(np.fft.rfft(x, 2 * self._window) * self._spectrum)[:, : self._window].copy()


class Cancelling(Identification):
    """Section 6.3.4: noise of power `noise` reaches the wanted signal through the plant, and the filter as it is."""

    def __init__(self, plant: Plant, form: Form, window: int, noise: float, rng: Generator, wanted: Wanted) -> None:
        super().__init__(plant, form, window, noise, rng)
        self._wanted, self._time = wanted, 0
        self.power *= noise

    def demonstrate(self, genes: np.ndarray, rng: Generator) -> tuple[Signals, dict[str, float]]:
        wanted, reference = self._signal(0, _TEST, rng), np.sqrt(self._noise) * self._plant.excite(_TEST, rng)
        noisy = wanted + self._plant.respond(reference)
        restored = noisy - self._form.filter(genes).filter(reference)
        ratios = {
            f"snr_{when}_db": float(10 * np.log10(np.sum(wanted**2) / np.sum((signal - wanted) ** 2)))
            for when, signal in (("before", noisy), ("after", restored))
        }
        return {"wanted": wanted[-_SHOWN:], "noisy": noisy[-_SHOWN:], "restored": restored[-_SHOWN:]}, ratios

    def _block(self) -> tuple[np.ndarray, np.ndarray]:
        x, d = np.sqrt(self._noise) * np.array(self._noise_free_block())
        self._time += d.size
        return x, d + self._signal(self._time - d.size, d.size, self._rng).reshape(d.shape)

    def _signal(self, start: int, samples: int, rng: Generator) -> np.ndarray:
        """Of unit power."""
        n = np.arange(start, start + samples)
        if self._wanted == "sines":
            return np.sin(2 * np.pi * n / 50) + np.sin(2 * np.pi * n / 17)
        if self._wanted == "square":
            return np.where(n // 20 % 2, -1.0, 1.0)
        return np.repeat(rng.choice([-1.0, 1.0], samples // 5 + 1), 5)[:samples]


class Equalising:
    """Section 6.3.4: restores bits sent through `CHANNEL`, one sample late.

    After `TRAINING` windows the bits are no longer known, and the slicer's verdicts on the output of the last
    winner stand in for them (eq. 6.10).
    """

    # The thesis says only that its channel is a sixth-order FIR filter of non-minimum phase.
    CHANNEL = np.poly([-5.0, -0.7, 0.2 + 0.6j, 0.2 - 0.6j, -0.4 + 0.4j, -0.4 - 0.4j]).real / 5
    TRAINING = 50
    power, noisy = 1.0, True

    def __init__(self, form: Form, window: int, noise: float, rng: Generator) -> None:
        self.space = Space(form.lower, form.upper, form.names)
        self._form, self._noise = form, noise
        self._test = self._transmit(_RESPONSE, rng)
        self._windows = enumerate(self._transmit(window, rng) for _ in count())
        self._winner = np.empty(0)

    def cost(self, genes: np.ndarray) -> np.ndarray:
        number, (received, bits) = next(self._windows)
        if number >= self.TRAINING:
            bits = np.where(self._form.filter(self._winner).filter(received) > 0, 1.0, -1.0)
        errors = self._form.errors(genes, received, bits, 1)
        self._winner = genes[errors.argmin()]
        return errors

    def nmse(self, genes: np.ndarray) -> np.ndarray:
        return self._form.errors(genes, *self._test, 1)

    def demonstrate(self, genes: np.ndarray, rng: Generator) -> tuple[Signals, dict[str, float]]:
        received, bits = self._transmit(_TEST, rng)
        restored = self._form.filter(genes).filter(received)
        rates = {
            f"bit_errors_{when}": float(np.mean(signal[1:] * bits[1:] <= 0))
            for when, signal in (("before", received), ("after", restored))
        }
        return {"wanted": bits[-60:], "noisy": received[-60:], "restored": restored[-60:]}, rates

    def _transmit(self, samples: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        bits = rng.choice([-1.0, 1.0], samples)
        noise = np.sqrt(3 * self._noise) * rng.uniform(-1, 1, samples)
        return np.convolve(bits, self.CHANNEL)[:samples] + noise, np.append(0.0, bits[:-1])
