"""How long to wait for an answer before asking again."""

import math
from collections.abc import Iterator

_FIRST_GUESS = 0.05  # seconds, as are all below
_SLACK = 0.01  # for the operating system's scheduler
_LONGEST_WAIT = 0.5


class Pace:
    """Learns a link's pace, for each size of exchange apart.

    Over USB all sizes take about as long, 1 to 16 ms. On a simulated board time goes with the bytes, up to seconds.
    """

    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}  # by the bit length of the size
        self._quickest: dict[int, float] = {}  # of answers to a first try, which cannot be mistaken

    def expected(self, size: int) -> float:
        """For a size not met yet, the longest that the others allow."""
        rank = size.bit_length()
        if rank in self._seconds:
            return self._seconds[rank]
        bounds = (seconds * 2 ** max(0, rank - other) for other, seconds in self._seconds.items())
        return min(bounds, default=_FIRST_GUESS)

    def waits(self, size: int) -> Iterator[float]:
        """They grow, so that repeats cannot bury a board that has become slower."""
        expected = self.expected(size)
        wait = 2 * expected + _SLACK
        while True:
            yield wait
            wait = min(1.5 * wait, max(_LONGEST_WAIT, 3 * expected))

    def note(self, size: int, sent: list[float], answered: float) -> None:
        """`sent` holds the time of each try. An answer that is too quick for the last try belongs to the one before."""
        rank, seconds = size.bit_length(), answered - sent[-1]
        if len(sent) == 1:
            self._quickest[rank] = min(seconds, self._quickest.get(rank, seconds))
        elif seconds < 0.8 * self._quickest.get(rank, min(self._quickest.values(), default=math.inf)):
            seconds = min(answered - sent[-2], 2 * self.expected(size))
        self._seconds[rank] = max(seconds, 0.75 * self._seconds.get(rank, seconds) + 0.25 * seconds)
