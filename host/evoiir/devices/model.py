"""The golden model as a device."""

import time

from numpy.typing import NDArray

from evoiir.devices.device import Glimpse
from evoiir_gateware.spec.job import Job, Outcome, Samples
from evoiir_gateware.spec.preset import Preset
from evoiir_sim.model.search import Search, score

_LONGEST_LOOK = 0.05  # seconds


class ModelDevice:
    kind = "model"

    def __init__(self, preset: Preset) -> None:
        self.preset = preset

    def start(self, job: Job) -> None:
        self._search = Search(job, self.preset.format)
        self._generations = 1.0

    def watch(self) -> Glimpse:
        # Looks start close together, while the error falls fastest.
        began = time.monotonic()
        busy = self._search.run(int(self._generations))
        if time.monotonic() - began < _LONGEST_LOOK:
            self._generations *= 1.1
        outcome = self._search.outcome
        return Glimpse(busy, outcome.steps, outcome.best)

    def stop(self) -> None:
        self._search.stop()

    def outcome(self) -> Outcome:
        return self._search.outcome

    def score(self, coefficients: NDArray, samples: Samples) -> NDArray:
        return score(coefficients, samples, self.preset.format)
