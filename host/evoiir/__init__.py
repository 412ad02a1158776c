"""Find the IIR filter that turns one signal into another."""

from importlib import import_module
from typing import Any

from evoiir_gateware.errors import EvoiirError

# Loaded on first use, so that `import evoiir` and `evoiir --help` do not wait for numba.
_HOMES = {
    "EquationFit": "equations.result",
    "Filter": "filter",
    "LiveFilter": "live",
    "Record": "record",
    "Result": "result",
    "Search": "methods",
    "adapt": "adapting",
    "apply": "applying",
    "cancel": "live",
    "equalize": "live",
    "export": "exports",
    "fit": "fitting",
    "fit_equation": "equations.fitting",
    "fit_frequency_response": "fitting",
    "fit_impulse_response": "fitting",
    "load": "result_file",
    "minimise": "methods",
    "read": "reading",
    "report": "reports",
    "run_experiment": "experiments",
    "track": "live",
    "verify": "verifying",
}

__all__ = ["EvoiirError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evoiir' has no attribute {name!r}")
    return getattr(import_module(f"evoiir.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
