"""One reader for every command."""

from pathlib import Path

import numpy as np

from evoiir.record import Record


def read(
    path: str | Path,
    second: str | Path | None = None,
    x: str | int | None = None,
    d: str | int | None = None,
    sample_rate: float | None = None,
) -> Record:
    table = np.genfromtxt(path, delimiter=",", names=True)
    return Record(table[str(x or "x")], table[str(d or "d")], sample_rate=sample_rate)
