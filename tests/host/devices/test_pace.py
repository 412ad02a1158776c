import random

import pytest

from evoiir.devices.pace import Pace

SIZES = [24, 26, 264, 264, 264, 48, 42] * 40


def play(seconds_for, loss=0.0):
    """The time that the exchanges take on a made-up clock, and the repeats that were not needed."""
    draw, pace, now, needless = random.Random(0), Pace(), 0.0, 0
    for size in SIZES:
        sent, answered = [], float("inf")
        for wait in pace.waits(size):
            needless += answered < float("inf")
            sent.append(now)
            if draw.random() >= loss:
                answered = min(answered, now + seconds_for(size))
            now = min(now + wait, answered)
            if now == answered:
                break
        pace.note(size, sent, now)
    return now, needless


@pytest.mark.parametrize("latency", [0.001, 0.016])
def test_losses_on_a_usb_link_cost_little(latency):
    assert play(lambda size: latency) == (pytest.approx(latency * len(SIZES)), 0)
    seconds, needless = play(lambda size: latency, loss=0.25)
    assert needless == 0
    assert seconds < len(SIZES) * (3 * latency + 0.01)


def test_heavy_losses_do_not_pass_for_a_slow_board():
    assert play(lambda size: 0.016, loss=0.7)[0] < len(SIZES) * 0.4


@pytest.mark.parametrize("seconds_a_byte", [1e-4, 3e-3, 2e-2])
def test_a_slow_simulated_board_is_not_flooded(seconds_a_byte):
    assert play(lambda size: size * seconds_a_byte)[1] < 10
