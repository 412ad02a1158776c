"""What a command's SOURCE stands for: a file, or `plant:NAME`."""

from pathlib import Path

from evoiir.reading import read
from evoiir.record import FrequencyResponse, ImpulseResponse, Record

PLANT_PREFIX = "plant:"


def load_source(
    source: str | Path,
    second: str | Path | None = None,
    *,
    x: str | int | None = None,
    d: str | int | None = None,
    sample_rate: float | None = None,
    impulse: bool = False,
    response_columns: str | None = None,
    samples: int = 1024,
    seed: int = 0,
) -> Record | ImpulseResponse | FrequencyResponse:
    if str(source).startswith(PLANT_PREFIX):
        from evoiir.plants import plant_record

        return plant_record(str(source).removeprefix(PLANT_PREFIX), samples=samples, seed=seed)
    return read(source, second, x=x, d=d, sample_rate=sample_rate)
