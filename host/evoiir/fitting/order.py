"""Runs the pole search to a given order, or chooses the order by an information criterion."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evoiir.fitting.bands import fft_length
from evoiir.fitting.landscape import EXACT, Candidate
from evoiir.fitting.search import PoleSearch
from evoiir.fitting.settings import Settings

Judge = Callable[[Candidate], np.ndarray]  # a candidate's residual
_PLATEAU = 4  # orders in a row that may gain nothing before the growth stops
JUDGED_EXACT = 1e-8  # magnitudes pin down zeros on the unit circle only slowly
_LEAST_GAIN = 0.001  # share of the error that each coefficient must remove, however long the record


def criterion(cost: float, coefficients: int, samples: int, correlation: float = 1.0) -> float:
    """Schwarz's criterion, counting `correlation` samples as one: a coloured residual is easier to fit by chance."""
    independent = max(samples / correlation, min(samples, 40))
    penalty = max(np.log(independent) * samples / max(samples - 1.5 * coefficients, 1), _LEAST_GAIN * independent)
    return independent * np.log(max(cost, EXACT)) + coefficients * penalty


def correlation_length(residual: np.ndarray) -> float:
    """The sum of the squared autocorrelation: 1 for white noise, and the inverse of its share of the band otherwise."""
    part = residual[: 1 << 16]
    lags = np.fft.irfft(np.abs(np.fft.rfft(part, fft_length(2 * len(part)))) ** 2)[: min(len(part) // 8, 256) + 1]
    if lags[0] == 0:
        return 1.0
    return max((2 * np.sum((lags / lags[0]) ** 2) - 1) / (1 + 2 * len(lags) / len(part)), 1.0)


def find_poles(
    search: PoleSearch, settings: Settings, highest: int, judge: Judge | None = None
) -> tuple[Candidate, list[str]]:
    """The best candidate at the order asked for or chosen, and what the user should know of the choice.

    `judge` takes the place of the search's own error, where that is only a stand-in for the true one.
    """
    budget = search.allowance
    samples = search.landscape.target(search.grow().delay).samples

    def judged(found: Candidate) -> Candidate:
        if judge is None:
            return found
        error = float(np.mean(judge(found) ** 2))
        return replace(found, cost=error if error > JUDGED_EXACT else 0.0)

    def cost(found: Candidate) -> float:
        return 0.0 if search.landscape.is_exact(judged(found)) else judged(found).cost

    def choice(correlation: float, costs: list[float]) -> int:
        return int(np.argmin([criterion(own, 2 * order + 1, samples, correlation) for order, own in enumerate(costs)]))

    def stalled() -> bool:
        """Judged leniently: modes that are not yet fitted colour the residual as much as noise would."""
        if reached < _PLATEAU:
            return False
        length = correlation()
        length = min(length, length**0.5 if reached >= 8 else 1.0)
        return reached - choice(length, [cost(found) for found in search.best]) >= _PLATEAU

    def correlation() -> float:
        richest = min(search.best, key=cost)
        target = search.landscape.target(richest.delay)
        if cost(richest) > 2 * search.landscape.noise:  # what is left is not noise, so any fair gain is real
            return max(search.landscape.noise / cost(richest), 1e-3)
        return correlation_length(judge(richest) if judge else target.solve(richest.denominator)[1])

    reached = 0
    while reached < highest and cost(search.best[-1]) > EXACT:
        if settings.order is None and (search.evaluations > 0.6 * budget or stalled()):
            break
        reached += 1
        search.allowance = search.evaluations + (0.6 * budget - search.evaluations) / (highest - reached + 1)
        search.grow()

    search.allowance = 0.9 * budget
    notes = []
    if settings.order is None:
        length, searched = correlation(), set()
        while (
            order := choice(length, [search.landscape.charged(judged(found)) for found in search.best])
        ) not in searched:
            searched.add(order)
            for near in (order, order + 1, order + 2, order - 1, order - 2):
                if 0 < near <= reached:
                    search.intensify(near, _patience(order, samples) // 2 if near == order else 8)
        if order >= max(highest - 1, 8) and cost(search.best[order]) > EXACT and settings.chip_order is None:
            notes.append(
                f"The error was still falling at order {order}, where the choice stops: --order can go higher."
            )
    else:
        order = reached
        search.intensify(order, _patience(order, samples))
        while lower := [k for k in (order - 2, order - 1) if k >= 0 and _as_good(search, k, order, cost)]:
            order = lower[0]
        if order < highest:
            notes.append(f"Order {order} fits as well as order {highest}, so the poles that would cancel are left out.")
    if settings.evaluations:
        search.intensify(order, np.inf)
    search.allowance = budget
    return _latest(search, search.finish(search.best[order]), samples), notes


def _patience(order: int, samples: int) -> int:
    """Short records have more minima that fit their noise, and cost less to search."""
    return min(order * (24 if samples < 1500 else 10), 192)


def _as_good(search: PoleSearch, lower: int, order: int, cost: Callable[[Candidate], float]) -> bool:
    if cost(search.best[order]) <= EXACT:
        search.intensify(lower, 8)
    return abs(cost(search.best[lower]) - cost(search.best[order])) <= 1e-7 * cost(search.best[order]) + EXACT


def _latest(search: PoleSearch, found: Candidate, samples: int) -> Candidate:
    """A numerator that starts with zeros fits as well under a shorter delay. The longest is the true one."""
    bearable = max(found.cost * np.exp(min(6 / samples, 0.02)), EXACT)
    for _ in range(found.order):
        if search.max_delay is None or found.delay >= search.max_delay or search.spent:
            break
        later = search.finish(Candidate(np.inf, found.denominator, found.delay + 1), rival=bearable)
        if later.cost > bearable:
            break
        found = later
    return found
