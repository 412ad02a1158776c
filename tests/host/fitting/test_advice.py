import numpy as np
from scipy.signal import butter, chirp, sosfilt

import evoiir


def test_decimation_is_not_advised_where_a_sweep_ends_high():
    x = chirp(np.arange(96_000) / 48_000, 20, 2, 20_000, "log", phi=-90)
    sos = np.vstack([butter(2, 80, "high", fs=48_000, output="sos"), butter(2, 6000, fs=48_000, output="sos")])
    notes = " ".join(evoiir.fit(x, sosfilt(sos, x), order=4, delay=0, at_rest=True, bits=12).notes)
    assert "-bit coefficients" in notes and "decimate" not in notes
