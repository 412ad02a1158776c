"""The integer points nearest to the bottom of a quadratic error."""

import numpy as np

from evoiir.fitting.coefficients import Quadratic

_BRANCHES = np.array([-1.0, 0.0, 1.0])


def nearest_points(error: Quadratic, here: np.ndarray, unit: float, damping: float, count: int) -> np.ndarray:
    """Up to `count` rows of integers (in steps of `unit`) where the error, expanded at `here`, is lowest.

    Coefficients are rounded one at a time, the most sensitive first, and those still free move to make up for each
    rounding. The best `count` partial answers are kept at each step.
    """
    norms = np.sqrt(np.diag(error.curvature)) + 1e-150
    spread = np.linalg.inv(error.curvature / np.outer(norms, norms) + damping * np.eye(len(norms)))
    # A coefficient that has almost no effect must not wander far to make up for the others.
    norms = np.maximum(norms, 1e-9 * norms.max())
    spread /= np.outer(norms, norms)
    points, costs = ((here + error.step(damping)) / unit)[None], np.zeros(1)
    undecided = np.ones(len(here), bool)
    while undecided.any():
        index = int(np.where(undecided, np.diag(spread), np.inf).argmin())
        column = spread[index] * undecided
        variance = max(column[index], 1 / norms[index] ** 2 / (1 + damping))
        moves = (np.rint(points[:, index, None]) + _BRANCHES) - points[:, index, None]
        branched = (costs[:, None] + moves**2 / variance).ravel()
        kept = np.argsort(branched, kind="stable")[:count]
        column[index] = variance
        points, costs = (
            points[kept // len(_BRANCHES)] + np.outer(moves.ravel()[kept], column / variance),
            branched[kept],
        )
        spread -= np.outer(column, column) / variance
        undecided[index] = False
    return np.rint(points)
