"""Turns an action's error into the environment's response (thesis, 4.2.2, 4.3.1 and 4.3.3)."""

import math
from collections.abc import Hashable
from typing import Literal

Normalisation = Literal["old", "new"]

_LARGEST = 1e150  # stands in for an infinite error, and can still be squared


class Environment:
    """Keeps each action's error: the mean of all that it has had if `averaging`, or else the latest."""

    def __init__(self, averaging: bool) -> None:
        self._averaging = averaging
        self._errors: dict[Hashable, float] = {}
        self._visits: dict[Hashable, int] = {}
        self._lowest, self._highest = math.inf, -math.inf
        self.leader: Hashable = None

    def rewards(self, action: Hashable, error: float) -> bool:
        """The P-model: a reward if no action tried so far has a lower error."""
        before = self._errors.get(action, math.inf)
        error = self._observe(action, error)
        if action == self.leader and error > before:
            self.leader = min(self._errors, key=self._errors.__getitem__)
        elif error < self._errors.get(self.leader, math.inf):
            self.leader = action
        return error <= self._errors[self.leader]

    def strength(self, action: Hashable, error: float, normalisation: Normalisation) -> float:
        """The S-model: a reward from 0 to 1, by eq. 4.7 ("old") or 4.8 ("new"). Eq. 3.43's s is 1 less this."""
        error = self._observe(action, error)
        self._lowest, self._highest = min(self._lowest, error), max(self._highest, error)
        if normalisation == "new":
            return math.exp(-((error - self._lowest) ** 2))
        return (self._highest - error) / (self._highest - self._lowest) if self._highest > self._lowest else 1.0

    def _observe(self, action: Hashable, error: float) -> float:
        error = min(float(error), _LARGEST)
        visits = self._visits[action] = self._visits.get(action, 0) + 1
        if self._averaging and visits > 1:
            error = self._errors[action] + (error - self._errors[action]) / visits
        self._errors[action] = error
        return error
