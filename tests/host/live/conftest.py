import numpy as np
import pytest

from evoiir import Filter
from evoiir.devices.live import live_device


@pytest.fixture(scope="session")
def systems():
    return Filter.from_ba([0.4, 0.3], [1, -1.2, 0.7]), Filter.from_ba([0.5, -0.2, 0.3], [1, 0.9, 0.6])


@pytest.fixture(scope="session")
def changing(systems):
    """x and d, whose system changes at sample 12,000. The noise is near -40 dB."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(30_000)
    d = np.append(systems[0].filter(x)[:12_000], systems[1].filter(x)[12_000:])
    return x, d + 0.01 * rng.standard_normal(len(x))


@pytest.fixture(scope="session")
def transmission():
    """The received signal and the sent symbols, through a channel that is not minimum phase."""
    rng = np.random.default_rng(1)
    sent = rng.choice([-1.0, 1.0], 20_000)
    channel = [0.35, 0.73, -0.26, -0.41, 0.05, 0.28, -0.18]
    return np.convolve(sent, channel)[: len(sent)] + 0.1 * rng.standard_normal(len(sent)), sent


@pytest.fixture(scope="session")
def db():
    return lambda error, signal: 10 * np.log10(np.mean(np.square(error)) / np.mean(np.square(signal)))


@pytest.fixture
def board(device):
    with live_device(device, None, None) as opened:
        yield opened
