"""Random numbers for a part that is tested without its generator."""

import numpy as np

from evoiir_sim.benches.harness import Bench
from evoiir_sim.model.xorshift import draw


class Draws:
    """Feeds the part's `random` port. The golden model draws from `model`, which starts in the same state."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._fed = np.array([bench.integer(1, 0xFFFFFFFF)], np.int64)
        self.model = self._fed.copy()
        bench.set(random=self._fed[0])
        bench.every_cycle.append(self._advance)

    def _advance(self) -> None:
        if self._bench["draw"]:
            draw.py_func(self._fed)
            self._bench.set(random=self._fed[0])

    @property
    def in_step(self) -> bool:
        """The part and the model have drawn equally often."""
        return bool(self._fed[0] == self.model[0])
