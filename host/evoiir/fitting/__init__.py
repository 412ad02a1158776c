"""The host's fitter: the best stable filter for a record, an impulse response or a frequency response."""

from evoiir.fitting.advice import word_length_advice
from evoiir.fitting.fits import fit, fit_frequency_response, fit_impulse_response, float_fit
from evoiir.fitting.integers import refine
from evoiir.fitting.problem import FloatFit, Problem, assess

__all__ = [
    "FloatFit",
    "Problem",
    "assess",
    "fit",
    "fit_frequency_response",
    "fit_impulse_response",
    "float_fit",
    "refine",
    "word_length_advice",
]
