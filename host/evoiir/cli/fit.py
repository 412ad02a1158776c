"""`evoiir fit`."""

from typing import Any

import click

from evoiir.cli.method_options import fit_equation_if_asked, method_options
from evoiir.cli.options import load, output_options, search_arguments, search_options, source_options
from evoiir.cli.summary import deliver


@click.command("fit")
@source_options
@search_options
@method_options
@click.option("--bits", type=int, metavar="N", help="Find the best filter with N-bit coefficients.")
@click.option("--data-bits", type=int, metavar="N", help="The width of samples.  [default: --bits, within 16 to 24]")
@output_options
def command(**options: Any) -> None:
    """Find the best filter on this computer.

    SOURCE is a file with the input and the output (or the input alone, with the output in SECOND), an impulse or
    frequency response, or plant:NAME. The order, the delay and the offsets are found unless given.
    """
    if fit_equation_if_asked(options):
        return
    source = load(options)
    from evoiir.fitting import fit

    result = fit(source, bits=options["bits"], data_bits=options["data_bits"], **search_arguments(options))
    deliver(result, options["out"], options["as_json"], options["report"])
