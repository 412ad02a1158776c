"""`evoiir export`."""

import click

from evoiir.exports import FORMATS, export


@click.command("export")
@click.argument("model")
@click.option("--to", required=True, type=click.Choice(FORMATS, case_sensitive=False), help="The format.")
@click.option("--out", "-o", metavar="FILE", help="Without it, the text goes to standard output.")
@click.option("--name", metavar="NAME", help="Starts each identifier.  [default: from FILE, or iir]")
@click.option(
    "--bits",
    type=click.IntRange(4, 32),
    metavar="N",
    help="Of integer coefficients.  [default: the result's own, or the fewest from 16 that do]",
)
@click.option(
    "--input-range",
    type=float,
    metavar="PEAK",
    help="How far the input may stray from its offset.  [default: the power of two above the record's peak]",
)
@click.option(
    "--tolerance",
    type=float,
    metavar="DB",
    help="The NMSE that rounding may add.  [default: 10 dB under the fit's, within -40 to -20]",
)
def command(
    model: str,
    to: str,
    out: str | None,
    name: str | None,
    bits: int | None,
    input_range: float | None,
    tolerance: float | None,
) -> None:
    """Write a result as C, CMSIS-DSP, Verilog, a coefficient memory, SciPy or MATLAB."""
    made = export(model, to, out, name=name, bits=bits, input_range=input_range, tolerance_db=tolerance)
    if out is None:
        click.echo(made.text, nl=False)
    for line in (f"For inputs within {made.input_range:.6g} of their offset:", *(f"  {note}" for note in made.notes)):
        click.echo(line, err=True)
    if out is not None:
        click.echo(f"Saved {out}", err=True)
