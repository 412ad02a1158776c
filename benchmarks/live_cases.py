"""Seeded signals for the live benchmarks."""

import numpy as np
from scipy.signal import lfilter

from evoiir.plants import plant

CHANNEL = np.array([0.35, 0.73, -0.26, -0.41, 0.05, 0.28, -0.18])
WANTED = ("sinusoids", "square wave", "PRBS")


def random_system(rng: np.random.Generator, order: int = 4) -> tuple[np.ndarray, np.ndarray]:
    """Pole radii from 0.6 to 0.95, any zeros, and unit gain for white noise."""
    poles = rng.uniform(0.6, 0.95, order // 2) * np.exp(1j * rng.uniform(0.1, np.pi - 0.1, order // 2))
    b, a = rng.standard_normal(order + 1), np.poly(np.append(poles, poles.conj())).real
    return b / np.linalg.norm(lfilter(b, a, np.eye(1, 1000)[0])), a


def wanted_signal(kind: str, samples: int, rng: np.random.Generator) -> np.ndarray:
    """Of unit power."""
    n = np.arange(samples)
    if kind == "sinusoids":
        signal = np.sin(np.outer(n, rng.uniform(0.02, 1.0, 3)) + rng.uniform(0, 2 * np.pi, 3)).sum(axis=1)
    elif kind == "square wave":
        signal = np.where(np.sin(n * rng.uniform(0.02, 0.2)) < 0, -1.0, 1.0)
    else:
        signal = rng.choice([-1.0, 1.0], samples)
    return signal / np.sqrt(np.mean(signal**2))


def noisy_signal(
    path: tuple[np.ndarray, np.ndarray] | None, kind: str, samples: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A white reference, the noise of unit power that the path (or thesis-6) makes of it, and a signal 10 dB lower."""
    x = rng.standard_normal(samples)
    noise = plant("thesis-6").respond(x) if path is None else lfilter(*path, x)
    return x, noise / noise.std(), wanted_signal(kind, samples, rng) / np.sqrt(10)


def abrupt_change(rng: np.random.Generator, before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
    """x and d, with noise at -40 dB."""
    x = rng.standard_normal(before + after)
    d = np.append(lfilter(*random_system(rng), x)[:before], lfilter(*random_system(rng), x)[before:])
    return x, d + 0.01 * rng.standard_normal(len(x))


def transmission(channel: np.ndarray, symbols: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The received signal, with noise of power 0.01, and the sent symbols."""
    sent = rng.choice([-1.0, 1.0], symbols)
    return lfilter(channel, 1, sent) + 0.1 * rng.standard_normal(symbols), sent


def decibels(power: float | np.ndarray) -> np.ndarray:
    return 10 * np.log10(power)
