"""`evoiir track`."""

from typing import Any

import click

from evoiir.cli.live_options import i2s_options, output_options, search_options, signal_arguments
from evoiir.cli.live_running import run_command
from evoiir.cli.options import CountOrAuto


@click.command("track")
@signal_arguments(required=False)
@click.option("--order", type=CountOrAuto(), help="The number of poles.  [default: 4, or a plant's own]")
@click.option(
    "--delay", type=CountOrAuto(), help="Samples before the input has any effect.  [default: 0, unless plainly more]"
)
@search_options(
    window="128; more for a high order or a system that rings",
    hop="three windows",
    evaluations="all that fit at 48 kHz; more above order 4",
)
@output_options(sound="y on the left and e on the right")
@i2s_options
def command(**options: Any) -> None:
    """Follow a system that changes.

    SOURCE is a file of any length with the system's input x and output d (or x alone, with d in SECOND), or
    plant:NAME. For a noisy d, give a longer --window.
    """
    run_command("track", options)
