"""Searching on a device: from a record in the user's units to a checked fixed-point filter."""

from evoiir.adapting.adaptation import SearchCutShortError, adapt
from evoiir.adapting.watching import Progress

__all__ = ["Progress", "SearchCutShortError", "adapt"]
