"""WAV, FLAC and the other sound files of libsndfile. Integer samples are scaled to a full scale of 1."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from evoiir.reading.table import BLOCK_ROWS, Column, Table
from evoiir_gateware.errors import EvoiirError


class AudioTable(Table):
    may_hold_time = False

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            info = soundfile.info(path)
        except soundfile.LibsndfileError as error:
            raise self._damaged(error) from None
        self.rows, self.sample_rate = info.frames, float(info.samplerate)
        sides = [("left",), ("right",)] if info.channels == 2 else [()] * info.channels
        self.columns = [Column(at, (f"channel {at}", *side), np.empty(0)) for at, side in enumerate(sides, 1)]

    def blocks(self, columns: Sequence[Column]) -> Iterator[np.ndarray]:
        try:
            with soundfile.SoundFile(self.path) as file:
                while len(frames := file.read(BLOCK_ROWS, always_2d=True)):
                    yield np.array([frames[:, column.number - 1] for column in columns])
        except soundfile.LibsndfileError as error:
            raise self._damaged(error) from None

    def place(self, row: int) -> str:
        return f"sample {row + 1:,}"

    def _damaged(self, error: soundfile.LibsndfileError) -> EvoiirError:
        return EvoiirError(f"cannot read {self.path} as sound: {error.error_string}")
