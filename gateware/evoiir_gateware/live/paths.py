"""What the two sample paths have in common."""

from typing import Any

from amaranth import signed
from amaranth.lib.wiring import In, Out

from evoiir_gateware.spec.preset import Preset


def path_ports(preset: Preset) -> dict[str, Any]:
    """While `enabled`, a path offers `u` and then `d` on `word`. `y` and `e` come with `answered`, and hold."""
    word = signed(preset.format.data_bits)
    offered = {"word": Out(word), "has_u": Out(1), "has_d": Out(1)}
    return {"enabled": In(1), **offered, "answered": In(1), "y": In(word), "e": In(word)}
