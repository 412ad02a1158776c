"""`evoiir flash`."""

import click

from evoiir.cli.device_options import port_option, preset_options
from evoiir.cli.startup_option import chosen_design, startup_option


@click.command("flash")
@preset_options
@startup_option
@port_option("The serial port on which to check the result.")
@click.option("--volatile", is_flag=True, help="Load the chip alone, until its power goes. Quicker; ULX3S only.")
def command(board: str | None, preset: str | None, startup: str | None, device: str, volatile: bool) -> None:
    """Write a bitstream to a board, building it first if need be.

    This replaces what the board's flash memory holds. The board must then report the bitstream's build hash.
    """
    from evoiir.devices.flashing import flash

    design, job = chosen_design(board, preset, startup)
    built, port = flash(design, device, volatile, job)
    click.echo(f"{built.preset.board} ({built.preset.name}) on {port} reports build {built.build}.")
    if not job:
        click.echo(f"Try `evoiir adapt plant:thesis-4 --device {device}`.", err=True)
