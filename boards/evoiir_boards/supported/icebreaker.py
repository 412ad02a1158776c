"""1BitSquared's iCEBreaker: an iCE40UP5K, with one lane for each of its eight multipliers."""

from evoiir_boards.board import Board
from evoiir_gateware.spec.formats import NumberFormat
from evoiir_gateware.spec.preset import Preset

SEARCH = Preset(
    "icebreaker",
    "search",
    clock_hz=36_000_000,
    baud=3_000_000,
    format=NumberFormat(),
    lanes=8,
    max_sections=7,
    max_population=64,
    max_samples=16_384,
)

BOARD = Board(
    name="icebreaker",
    platform="amaranth_boards.icebreaker:ICEBreakerPlatform",
    usb_id=(0x0403, 0x6010),
    usb_interface=1,  # the first is wired to the flash memory
    presets=(SEARCH,),
    flash_arguments=("--board", "ice40_generic"),
    reset_button="button",
)
