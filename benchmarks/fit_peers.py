"""Other fitters, each as a function from a case to (b, a)."""

import numpy as np
from benchmarks.fit_cases import Case
from scipy.optimize import differential_evolution
from scipy.signal import lfilter, ss2tf

Polynomials = tuple[np.ndarray, np.ndarray]


def by_pysib(case: Case) -> Polynomials:
    import pysib

    _, model = pysib.oe(case.x, case.d, case.order + 1, case.order, 0)
    return model["B"], model["F"]


def by_sippy(case: Case) -> Polynomials:
    """N4SID with a direct term: SIPPY's output-error method has none, and so could not match these cases."""
    from sippy_unipi import system_identification

    model = system_identification(case.d, case.x, "N4SID", SS_fixed_order=case.order, SS_D_required=True)
    b, a = ss2tf(model.A, model.B, model.C, model.D)
    return b[0], a


def by_differential_evolution(case: Case) -> Polynomials:
    """Given every help: stable reflection coefficients as genes, least-squares numerators, and its own polish."""

    def polynomials(reflections: np.ndarray) -> Polynomials:
        a = np.ones(1)
        for k in reflections:
            a = np.append(a, 0) + k * np.append(0, a[::-1])
        w = np.pad(lfilter([1], a, case.x), (case.order, 0))
        columns = np.lib.stride_tricks.sliding_window_view(w, case.order + 1)[:, ::-1].copy()
        return np.linalg.lstsq(columns.T @ columns, columns.T @ case.d)[0], a

    bounds = [(-0.999, 0.999)] * case.order
    return polynomials(differential_evolution(lambda k: case.nmse_db(*polynomials(k)), bounds, maxiter=200, seed=0).x)
