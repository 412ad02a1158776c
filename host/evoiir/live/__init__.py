"""Filters that keep adapting: on files, in the user's own loop, or on a board's own signals."""

from evoiir.live.filter import LiveFilter
from evoiir.live.startup import load_startup, standalone

__all__ = ["LiveFilter", "load_startup", "standalone"]
