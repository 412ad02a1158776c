"""Runs the pole search to a given order, or chooses the order by an information criterion."""

from collections.abc import Callable

import numpy as np

from evoiir.fitting.bands import fft_length
from evoiir.fitting.landscape import EXACT, Candidate
from evoiir.fitting.search import PoleSearch
from evoiir.fitting.settings import Settings

Judge = Callable[[Candidate], np.ndarray]  # a candidate's residual
_PLATEAU = 4  # orders in a row that may gain nothing before the growth stops
_LINGERING = 1.4  # what a pole that outlasts the data must gain: one can match any peak of the noise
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

    def cost(found: Candidate) -> float:
        return float(np.mean(judge(found) ** 2)) if judge else found.cost

    def choice(correlation: float) -> int:
        charged = [cost(found) * _LINGERING ** search.landscape.lingering_poles(found) for found in search.best]
        scores = [criterion(cost, 2 * order + 1, samples, correlation) for order, cost in enumerate(charged)]
        return int(np.argmin(scores))

    def correlation() -> float:
        richest = min(search.best, key=cost)
        target = search.landscape.target(richest.delay)
        return correlation_length(judge(richest) if judge else target.solve(richest.denominator)[1])

    reached = 0
    while reached < highest and cost(search.best[-1]) > EXACT:
        # Stop leniently: modes that are not yet fitted colour the residual as much as noise would.
        stalled = settings.order is None and reached - choice(1.0 if reached < 8 else correlation() ** 0.5) >= _PLATEAU
        if stalled or (settings.order is None and search.evaluations > 0.6 * budget):
            break
        reached += 1
        search.allowance = search.evaluations + (0.6 * budget - search.evaluations) / (highest - reached + 1)
        search.grow()

    search.allowance = 0.9 * budget
    notes = []
    if settings.order is None:
        length, searched = correlation(), set()
        while (order := choice(length)) not in searched:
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
    return cost(search.best[lower]) <= max(cost(search.best[order]) * (1 + 1e-7), EXACT)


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
