"""Other adaptive filters: padasip's FIR ones, pydaptivefiltering's IIR ones, and the best FIR equaliser."""

import warnings

import numpy as np
from scipy.linalg import convolution_matrix

IIR_PEERS = ("GaussNewton", "GaussNewtonGradient", "RLSIIR", "SteiglitzMcBride", "ErrorEquation")


def by_padasip(kind: str, taps: int, mu: float, x: np.ndarray, d: np.ndarray) -> np.ndarray:
    """The error of "NLMS", whose `mu` is its step, or of "RLS", whose `mu` is its forgetting factor."""
    import padasip

    history = np.lib.stride_tricks.sliding_window_view(np.pad(x, (taps - 1, 0)), taps)[:, ::-1]
    return getattr(padasip.filters, f"Filter{kind}")(taps, mu=mu, w="zeros").run(d, history)[1]


def by_pydaptivefiltering(
    name: str, gain: float, a: np.ndarray, x: np.ndarray, d: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean (b, a) of the last quarter, from the start gain / (1 + a1 z^-1 + ...), with the peer's default steps."""
    from pydaptivefiltering import iir

    peer = getattr(iir, name)(0, len(a), w_init=np.append(-a, gain))
    with warnings.catch_warnings(action="ignore"):
        try:
            weights = np.real(peer.optimize(x, d).coefficients[-len(x) // 4 :]).mean(axis=0)
        except np.linalg.LinAlgError:  # it diverged
            return np.full(1, np.nan), np.ones(1)
    return weights[-1:], np.append(1, -weights[:-1])


def mmse_fir(channel: np.ndarray, taps: int, noise_power: float) -> tuple[np.ndarray, int]:
    """The taps and decision delay of least error, given the true channel."""
    h = convolution_matrix(channel, taps)
    equalisers = np.linalg.solve(h.T @ h + noise_power * np.eye(taps), h.T)
    delay = int(np.argmax(np.diag(h @ equalisers)))
    return equalisers[:, delay], delay
