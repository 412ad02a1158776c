"""The design on a board's pins."""

from typing import Any

from amaranth import ClockDomain, Elaboratable, Module, Signal
from amaranth.lib import cdc, io

from evoiir_boards.board import Board
from evoiir_boards.chips import family_of
from evoiir_gateware.adapter import Adapter
from evoiir_gateware.spec.preset import Preset

_RESET_BITS = 10  # 1,024 cycles: an iCE40's block RAMs read as zero for their first 3 microseconds
_FLASH_BITS = 18  # a request is over in microseconds, so its light stays on for milliseconds


class Top(Elaboratable):
    """The PLL, the reset, the UART and two lights: `led` 0 for a search under way, and 1 for the link."""

    def __init__(self, board: Board, preset: Preset) -> None:
        self.board, self.preset = board, preset

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        def pin(direction: str, port: Any) -> Any:
            buffer = io.Buffer(direction, port)
            m.submodules += buffer
            return getattr(buffer, direction)

        clock, locked = family_of(platform).pll(m, platform, self.preset.clock_hz)
        platform.add_clock_constraint(clock, self.preset.clock_hz)
        m.domains.sync = sync = ClockDomain()
        m.d.comb += sync.clk.eq(clock)
        pressed = pin("i", platform.request(self.board.reset_button, dir="-")) if self.board.reset_button else 0
        m.d.comb += sync.rst.eq(~released(m, locked & ~pressed))

        m.submodules.adapter = adapter = Adapter(self.preset)
        uart = platform.request("uart", dir="-")
        m.d.comb += [adapter.rx.eq(pin("i", uart.rx)), pin("o", uart.tx).eq(adapter.tx)]

        afterglow = Signal(_FLASH_BITS + 1, reset_less=True)
        m.d.sync += afterglow.eq(afterglow + afterglow[-1])
        with m.If(adapter.talking):
            m.d.sync += afterglow[-1].eq(1)
        for number, lit in enumerate((adapter.busy, afterglow[-1])):
            m.d.comb += pin("o", platform.request("led", number, dir="-")).eq(lit)
        return m


def released(m: Module, ready: Any) -> Any:
    """Rises in step with the clock, a while after `ready` last rose."""
    steady, timer = Signal(), Signal(_RESET_BITS + 1, reset_less=True)
    m.submodules += cdc.FFSynchronizer(ready, steady)
    m.d.sync += timer.eq(timer + ~timer[-1])
    with m.If(~steady):
        m.d.sync += timer.eq(0)
    return timer[-1]
