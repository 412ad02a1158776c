"""The updating rules of chapter 3. Each changes the action probabilities `p` in place, and keeps their sum."""

import numpy as np
from numba import njit


@njit(cache=True)
def choose(p: np.ndarray, uniform: float) -> int:
    for action in range(len(p)):
        uniform -= p[action]
        if uniform < 0:
            return action
    return int(p.argmax())  # rounding left the sum short of 1


@njit(cache=True)
def reward(p: np.ndarray, action: int, a: float) -> None:
    """Eq. 3.21 and 3.22; also 3.35, toward the best estimate, and 3.43, with a times the reward strength."""
    for j in range(len(p)):
        p[j] = (1 - a) * p[j] if p[j] > 1e-200 else 0.0  # subnormal numbers are slow
    p[action] += a


@njit(cache=True)
def penalise(p: np.ndarray, action: int, b: float) -> None:
    """Eq. 3.23 and 3.24."""
    for j in range(len(p)):
        p[j] = (1 - b) * p[j] + (0.0 if j == action else b / (len(p) - 1))


@njit(cache=True)
def reward_in_steps(p: np.ndarray, action: int, delta: float, floor: float) -> None:
    """Eq. 3.25 (the floor is delta) for any number of actions, and eq. 3.39 (the floor is 0)."""
    others = 0.0
    for j in range(len(p)):
        if j != action:
            p[j] = max(p[j] - delta, floor)
            others += p[j]
    p[action] = 1 - others


@njit(cache=True)
def penalise_in_steps(p: np.ndarray, action: int, delta: float) -> None:
    """Eq. 3.26 for any number of actions: each other action gains delta, if this one can spare it."""
    if p[action] > (len(p) - 0.5) * delta:
        for j in range(len(p)):
            p[j] += delta
        p[action] -= len(p) * delta


@njit(cache=True)
def follow_estimates(p: np.ndarray, action: int, estimates: np.ndarray, rate: float) -> None:
    """Eq. 3.32, with the identity for f."""
    chosen = p[action]
    for j in range(len(p)):
        lead = estimates[action] - estimates[j]
        moved = rate * lead * (p[j] if lead > 0 else chosen / (len(p) - 1) * (1 - p[j]))
        if abs(moved) > 1e-200:
            p[j] -= moved
            p[action] += moved


@njit(cache=True)
def follow_relative_rewards(p: np.ndarray, strengths: np.ndarray, rate: float, floor: float) -> None:
    """Eq. 3.44 and 3.45."""
    best = strengths.argmax()
    for i in range(len(p)):
        change = rate * (strengths[i] - strengths[best])
        if p[i] + change > floor:
            p[i] += change
            p[best] -= change
