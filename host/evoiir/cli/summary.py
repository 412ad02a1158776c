"""Prints a result, and writes the files that were asked for."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from evoiir.result import Result

Row = tuple[str, str]
_MOST_TAPS_SHOWN = 8
_COLUMNS = ("b0", "b1", "b2", "a0", "a1", "a2")


def deliver(
    result: "Result",
    out: Path | None = None,
    as_json: bool = False,
    report: Path | None = None,
    more: Iterable[Row] = (),
) -> None:
    """With `as_json` the result file goes to standard output and the summary to standard error.

    `more` are further (label, text) rows. The result is shown before any file is written, so that a failed write
    does not lose it.
    """
    from evoiir import result_file

    about_source = result.record.notes if result.record is not None else ()
    notes = [("Note", note) for note in result.notes if note not in about_source]
    columns = about_source or [f"x is {result.x_name}, d is {result.d_name}"][: result.x_name not in (None, "x")]
    print_rows([*(("Source", note) for note in columns), *summary_rows(result), *more, *notes], as_json)
    if as_json:
        click.echo(result_file.dumps(result), nl=False)
    if out is not None:
        result.save(out)
        click.echo(f"{'Saved':<12}{out}", err=as_json)
    if report is not None:
        from evoiir import reports

        reports.report(result, report)
        click.echo(f"{'Report':<12}{report}", err=as_json)


def print_rows(rows: Iterable[Row], to_stderr: bool = False) -> None:
    for label, text in rows:
        click.echo(f"{label:<12}{_printable(text)}", err=to_stderr)


def summary_rows(result: "Result") -> Iterator[Row]:
    from evoiir.filter import Filter

    yield "Filter", Filter.describe(result)
    if result.input_offset or result.output_offset:
        yield "Offsets", f"input {result.input_offset:.6g}, output {result.output_offset:.6g}"
    split = result.training_samples
    if result.train_nmse_db is not None:
        span = f" on samples {result.unscored_samples:,} to {split - 1:,}" if split else ""
        floating = "" if result.float_nmse_db is None else f" ({result.float_nmse_db:.2f} dB in floating point)"
        yield "Training", f"NMSE {result.train_nmse_db:.2f} dB{span}{floating}"
    if result.validation_nmse_db is not None:
        yield "Validation", f"NMSE {result.validation_nmse_db:.2f} dB on the last {result.validation_samples:,} samples"
    yield "Search", f"{result.method or 'default'}, {result.evaluations:,} evaluations, seed {result.seed}"
    yield from coefficient_rows(result)


def coefficient_rows(result: "Result") -> Iterator[Row]:
    import numpy as np

    fixed = result.fixed
    if fixed:
        scales = f"input times {fixed.input_scale:.6g}, output divided by {fixed.output_scale:.6g}"
        yield "Integers", f"{fixed.format.data_bits}-bit samples: {scales}; a coefficient of 1 is {fixed.one}"
    direct, sections = (fixed.direct, fixed.sections) if fixed else (result.direct, result.sections)
    style = "d" if fixed else ".7g"
    if len(direct):
        rest = f" ... ({len(direct)} in all)" if len(direct) > _MOST_TAPS_SHOWN else ""
        yield "Direct", "  ".join(format(tap, style) for tap in direct[:_MOST_TAPS_SHOWN]) + rest
    shown = [0, 1, 2, 4, 5] if sections[:, 2].any() else [0, 1, 4, 5]
    if len(sections):
        yield "Sections", "".join(f"{_COLUMNS[k]:>15}" for k in shown) + "   poles"
    for row, floating in zip(sections, result.sections, strict=True):
        poles = np.roots(np.trim_zeros(floating[3:], "b"))
        if poles.imag.any():
            frequency = abs(np.angle(poles[0])) / (2 * np.pi) * (result.sample_rate or 1)
            where = f"radius {abs(poles[0]):.6g} at {frequency:.6g} {'Hz' if result.sample_rate else 'cycles/sample'}"
        else:
            where = ", ".join(f"{pole:.6g}" for pole in poles.real)
        yield "", "".join(f"{row[k]:>15{style}}" for k in shown) + f"   {where}"


def _printable(text: str) -> str:
    """Column names come from the user's file, and must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
