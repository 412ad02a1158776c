"""An AQ-style learner: covers the good examples, and none of the bad, with rules that give each gene an interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.random import Generator

from evoiir.methods.space import Space


@dataclass(frozen=True)
class Rules:
    """Rule r holds where lower[r] <= genes <= upper[r], and is the first to cover `support[r]` good examples."""

    names: Sequence[str]
    lower: np.ndarray
    upper: np.ndarray
    support: np.ndarray

    def covers(self, points: np.ndarray) -> np.ndarray:
        inside = (self.lower <= points[:, None]) & (points[:, None] <= self.upper)
        return np.asarray(inside.all(axis=2)).sum(axis=1) > 0

    def sample(self, count: int, rng: Generator) -> np.ndarray:
        """Points that satisfy the rules, each rule used in proportion to its support."""
        chosen = np.repeat(np.arange(len(self.support)), self.support)[rng.integers(self.support.sum(), size=count)]
        return self.lower[chosen] + (self.upper - self.lower)[chosen] * rng.random((count, len(self.names)))

    def scaled(self, factors: np.ndarray) -> "Rules":
        return replace(self, lower=self.lower * factors, upper=self.upper * factors)

    def __str__(self) -> str:
        return "\n".join(
            " ".join(f"[{name} = {low:.6g}..{high:.6g}]" for name, low, high in zip(self.names, *box, strict=True))
            + f" covers {support}"
            for support, *box in zip(self.support, self.lower, self.upper, strict=True)
        )


def learn_rules(good: np.ndarray, bad: np.ndarray, space: Space, beam: int = 3, margin: float = 0.25) -> Rules:
    """Each rule is trimmed to the examples that it covers, plus `margin` times the spread of all the good ones."""
    lower, upper, support = [], [], []
    slack = margin * np.ptp(good, axis=0)
    while len(good):
        low, high = _best_of_star(good, bad, space.lower, space.upper, beam)
        covered = ((low <= good) & (good <= high)).all(axis=1)
        covered[0] = True
        lower.append(np.maximum(low, good[covered].min(axis=0) - slack))
        upper.append(np.minimum(high, good[covered].max(axis=0) + slack))
        support.append(covered.sum())
        good = good[~covered]
    return Rules(space.names, np.array(lower), np.array(upper), np.array(support))


@njit(cache=True)
def _best_of_star(good: np.ndarray, bad: np.ndarray, lower: np.ndarray, upper: np.ndarray, beam: int) -> np.ndarray:
    """The box round the seed, good[0], that holds no bad example and the most good ones that a beam search finds.

    A box that holds a bad example gives way to one box for each gene, cut halfway between that example and the seed.
    """
    seed, genes = good[0], len(lower)
    star, boxes = np.empty((beam, 2, genes)), np.empty((beam * (genes + 1), 2, genes))
    scores = np.empty(len(boxes))
    for i in range(genes):
        star[0, 0, i], star[0, 1, i] = lower[i], upper[i]
    size = 1
    for example in bad:
        count = 0
        for box in star[:size]:
            before = count
            if _holds(box, example):
                for i in range(genes):
                    cut = (seed[i] + example[i]) / 2
                    if cut != example[i]:
                        _copy(box, boxes[count])
                        boxes[count, int(example[i] > seed[i]), i] = cut
                        count += 1
            if count == before:  # the example is outside, or is the seed's twin
                _copy(box, boxes[count])
                count += 1
        for j in range(count):
            scores[j] = 0
            for point in good:
                scores[j] += _holds(boxes[j], point)
        size = min(count, beam)
        for place in range(size):
            best = scores[:count].argmax()
            _copy(boxes[best], star[place])
            scores[best] = -1
    return star[0]


@njit(inline="always")
def _holds(box: np.ndarray, point: np.ndarray) -> bool:
    inside = True
    for i in range(len(point)):
        inside &= (box[0, i] <= point[i]) & (point[i] <= box[1, i])
    return inside


@njit(inline="always")
def _copy(box: np.ndarray, target: np.ndarray) -> None:
    for i in range(box.shape[1]):
        target[0, i], target[1, i] = box[0, i], box[1, i]
