"""Shows a search's progress on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from evoiir.adapting import Progress

_FIRST_LINE = 2.0  # seconds


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal. A log gets plain lines instead, ever further apart."""
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    columns = ("Searching", BarColumn(), TextColumn("{task.description}"), TimeRemainingColumn())
    bar = Bar(*columns, console=console, transient=True, redirect_stdout=False)
    task, began, due = bar.add_task(""), None, _FIRST_LINE

    def show(progress: "Progress") -> None:
        nonlocal began, due
        error = "no filter yet" if progress.nmse_db is None else f"NMSE {progress.nmse_db:.2f} dB"
        text = f"{progress.evaluations:,} of {progress.budget:,} evaluations, {error}"
        began = began or time.monotonic()
        if console.is_interactive:
            bar.update(task, completed=progress.evaluations, total=progress.budget, description=text)
            bar.start()  # not sooner, as messages about compiling and waiting come first
        elif time.monotonic() - began >= due:
            click.echo(f"{'Searching':<12}{text}", err=True)
            due *= 2

    try:
        yield show
    finally:
        if console.is_interactive:
            bar.stop()
