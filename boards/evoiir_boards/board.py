"""What evoiir must know of a board."""

from dataclasses import dataclass

from evoiir_gateware.spec.preset import Preset


@dataclass(frozen=True, kw_only=True)
class Board:
    """Plain data. The pins, the oscillator and the chip come from the board's Amaranth platform."""

    name: str
    platform: str  # "module:Class", imported only for a build
    usb_id: tuple[int, int]  # vendor and product of the serial bridge
    presets: tuple[Preset, ...]  # the first is the default
