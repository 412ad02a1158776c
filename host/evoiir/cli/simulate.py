"""`evoiir simulate`."""

from contextlib import suppress

import click

from evoiir.cli.device_options import preset_options


@click.command("simulate")
@preset_options
def command(board: str | None, preset: str | None) -> None:
    """Serve the simulated board on a pseudo-terminal.

    Prints the port's name, which `--device` and any serial program can open like a real board's. Ctrl-C ends it.
    """
    from evoiir.devices.opening import chosen_preset
    from evoiir_sim.board.terminal import serve

    design = chosen_preset(board, preset)

    def announce(port: str) -> None:
        click.echo(port)
        click.echo(
            f"Serving {design.board} ({design.name}). Try `evoiir adapt plant:thesis-4 --device {port}`.", err=True
        )

    with suppress(KeyboardInterrupt):
        serve(design, announce)
