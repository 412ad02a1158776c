"""The search methods of Nambiar's thesis and of Coletti et al., by name, on a record or on any cost function."""

from evoiir.methods.catalogue import describe_methods, is_population_method, method_name, population_methods
from evoiir.methods.device_search import breed_parallel
from evoiir.methods.record_search import check, fit_with
from evoiir.methods.search import Search, minimise

__all__ = [
    "Search",
    "breed_parallel",
    "check",
    "describe_methods",
    "fit_with",
    "is_population_method",
    "method_name",
    "minimise",
    "population_methods",
]
