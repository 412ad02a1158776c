"""Shows a live run on standard error."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from evoiir.fixed import FixedFilter
    from evoiir.live import LiveProgress
    from evoiir.live.i2s import BoardProgress

_FIRST_LINE, _LONGEST_GAP, _REFRESH = 2.0, 60.0, 0.1  # seconds
_BARS, _ASCII_BARS = "▁▂▃▄▅▆▇█", "_.,-=+*#"
_SHOWN_ERRORS = 40


@contextmanager
def live_display() -> Iterator[Callable[["LiveProgress | BoardProgress"], None]]:
    """Lines that are redrawn on a terminal. A log gets plain ones instead, ever further apart."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from evoiir.live import LiveProgress

    console = Console(stderr=True)
    live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
    bars = _BARS if console.encoding.startswith("utf") else _ASCII_BARS
    errors: deque[float] = deque(maxlen=_SHOWN_ERRORS)
    gap = _REFRESH if console.is_interactive else _FIRST_LINE
    due = None

    def show(progress: "LiveProgress | BoardProgress") -> None:
        nonlocal due, gap
        due = due or time.monotonic() + gap
        if time.monotonic() < due:
            return
        gap = gap if console.is_interactive else min(2 * gap, _LONGEST_GAP)
        due = time.monotonic() + gap
        if isinstance(progress, LiveProgress):
            errors.append(progress.error_db)
            label, unit = ("Warming up", "hops at most") if progress.warming_up else ("Filtering", "samples")
            text = f"{progress.done:,} of {progress.total:,} {unit}, e is {progress.error_db:.1f} dB against d"
        else:
            label = "Running"
            text = f"{progress.seconds:,.2f} s, {progress.swaps:,} new filters, {progress.overruns:,} overruns"
        if not console.is_interactive:
            click.echo(f"{label:<12}{text}", err=True)
            return
        rows = [(label, text), *[("Error", _chart(errors, bars))] * bool(errors), ("Poles", _poles(progress.fixed))]
        live.start()  # not sooner, as messages about compiling and waiting come first
        live.update(Text("\n".join(f"{label:<12}{text}" for label, text in rows)), refresh=True)

    try:
        yield show
    finally:
        live.stop()


def _chart(errors: deque[float], bars: str) -> str:
    if not errors:
        return ""
    low, high = min(errors), max(max(errors), min(errors) + 3)
    chart = "".join(bars[round((error - low) / (high - low) * (len(bars) - 1))] for error in errors)
    return f"{chart}  {low:.0f} to {high:.0f} dB"


def _poles(fixed: "FixedFilter") -> str:
    import numpy as np

    from evoiir.filter import Filter

    upper = sorted((pole for pole in Filter(fixed=fixed).poles if pole.imag >= 0), key=np.angle)
    return "  ".join(f"{pole.real:.3f}" + (f"+-{pole.imag:.3f}j" if pole.imag else "") for pole in upper) or "none yet"
