"""The functions that users call."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from numpy.typing import ArrayLike

from evoiir.filter import Filter
from evoiir.fitting.advice import word_length_advice
from evoiir.fitting.integers import refine
from evoiir.fitting.problem import FloatFit, Problem, assess, decibels
from evoiir.fitting.records import fit_record
from evoiir.fitting.responses import fit_frequencies, fit_impulse
from evoiir.fitting.settings import Settings, whole_number
from evoiir.fitting.shapes import for_chip, for_structure, plainest_form
from evoiir.fixed import MAX_WORD_BITS, check_format, data_bits_for
from evoiir.record import FrequencyResponse, ImpulseResponse, Record, Source, Structure
from evoiir.result import Result
from evoiir_gateware.errors import EvoiirError
from evoiir_gateware.spec.formats import NumberFormat

DEFAULT_METHOD = "projection"
_LITTLE_EXPLAINED = 0.25
Automatic = int | Literal["auto"] | None


def fit(
    x: ArrayLike | Source,
    d: ArrayLike | None = None,
    *,
    order: Automatic = "auto",
    delay: Automatic = "auto",
    holdout: float | None = None,
    at_rest: bool = False,
    sample_rate: float | None = None,
    bits: int | None = None,
    data_bits: int | None = None,
    method: Any = None,
    parameters: Mapping[str, Any] | None = None,
    evaluations: int | None = None,
    seed: int = 0,
) -> Result:
    """Finds the stable filter that best turns `x` into `d`, by the free-run output error.

    Args:
        x, d: The input and the output. Or `x` alone is a `Record`, `ImpulseResponse` or `FrequencyResponse`.
        order: The number of poles.
        delay: Samples from the input to the first effect on the output.
        holdout: The share of the record, at its end, kept for validation. By default a fifth, or less of a
            short record.
        at_rest: The record starts from rest and has no offsets, so estimate neither.
        sample_rate: In Hz. It sets the units of the result's frequencies.
        bits: Find the best filter with coefficients of this many bits. `filter(x, exact=True)` runs it.
        data_bits: The width of samples under `bits`. The default follows `bits`, within 16 to 24.
        method, parameters: Search with one of `evoiir.methods` instead.
        evaluations: The most that the search may use. By default the search stops by itself.
        seed: The same seed gives the same filter.
    """
    source, number_format = as_source(x, d, sample_rate, at_rest), _number_format(bits, data_bits)
    shared: dict[str, Any] = {"order": order, "delay": delay, "holdout": holdout, "at_rest": at_rest, "seed": seed}
    notes: tuple[str, ...] = ()
    if method in (None, DEFAULT_METHOD):
        if parameters:
            raise EvoiirError(f"the default method has no parameters, so {', '.join(parameters)} needs a --method")
        found, name = float_fit(source, evaluations=evaluations, **shared), DEFAULT_METHOD
    else:
        found, name, notes = _fit_by_method(source, method, parameters or {}, evaluations, shared)
    model, problem, floating = found.filter, found.problem, None
    if number_format is not None:
        fixed = refine(problem, [model], number_format, chip=False)
        advice = word_length_advice(problem, model, fixed, chip=False)
        model, floating = Filter(fixed=fixed), assess(model, problem).train_nmse_db
        notes += (advice,) if advice else ()
    search = {"method": name, "evaluations": found.evaluations, "history": found.history, "seed": int(seed)}
    return assess(model, problem, float_nmse_db=floating, notes=notes, **search)


def fit_impulse_response(h: ArrayLike, *, sample_rate: float | None = None, **options: Any) -> Result:
    """The filter whose impulse response is nearest to `h`. The options are those of `fit`."""
    return fit(ImpulseResponse(h, sample_rate), **options)  # type: ignore[arg-type]


def fit_frequency_response(
    frequencies: ArrayLike,
    response: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    sample_rate: float | None = None,
    **options: Any,
) -> Result:
    """The filter that minimises the sum of |weights * (response - H)|^2. The options are those of `fit`.

    Frequencies are in Hz, or in cycles per sample if there is no `sample_rate`, and need not be evenly spaced. A real
    `response` is a linear magnitude: only that is matched, and the filter has minimum phase.
    """
    return fit(FrequencyResponse(frequencies, response, weights, sample_rate), **options)  # type: ignore[arg-type]


def float_fit(
    source: Source,
    *,
    order: Automatic = "auto",
    delay: Automatic = "auto",
    holdout: float | None = None,
    at_rest: bool = False,
    seed: int = 0,
    evaluations: int | None = None,
    chip_order: int | None = None,
) -> FloatFit:
    """The default method's filter, and the problem that it was fitted to.

    `chip_order` keeps to what an engine runs: parallel sections, one direct tap, and at most that many poles.
    """
    settings = Settings(order, delay, holdout, at_rest, seed, evaluations, chip_order)  # type: ignore[arg-type]
    structure = source.structure if isinstance(source, Record) else None
    if structure is not None and settings.order in (None, structure.order):
        settings = replace(settings, order=structure.order, delay=settings.delay or 0)
    else:
        structure = None
    if isinstance(source, Record):
        found = fit_record(source, settings)
    elif isinstance(source, ImpulseResponse):
        found = fit_impulse(source, settings)
    else:
        found = fit_frequencies(source, settings)
    problem, used, history = replace(found.problem, structure=structure), found.evaluations, found.history
    if structure is not None and structure.numerator != "full":
        left = (settings.evaluations or math.inf) - used
        model, more = for_structure(found.filter, problem, structure, settings.seed, left)
        problem, used, history = replace(problem, notes=()), used + more, ()
    else:
        model = (plainest_form if chip_order is None else for_chip)(found.filter, problem)
    final = decibels(problem.error(model))
    # Larger filters went below the final error, and the first of them marks when the search got that far.
    history = (*((count, max(db, final)) for count, db in history if count < used), (used, final))
    problem = replace(problem, notes=(*problem.notes, *_little_explained(model, problem)))
    return FloatFit(problem.place(model), problem, used, history)


def _little_explained(model: Filter, problem: Problem) -> list[str]:
    if (error := problem.error(model)) <= _LITTLE_EXPLAINED:
        return []
    causes = "noise, another input or a nonlinearity" if isinstance(problem.source, Record) else "noise"
    return [
        f"A linear filter of order {model.order} explains only {max(1 - error, 0):.0%} of the output's power: "
        f"the rest is {causes}, or needs a higher order."
    ]


def as_source(
    x: ArrayLike | Source, d: ArrayLike | None, sample_rate: float | None = None, at_rest: bool = False
) -> Source:
    """What the first arguments of `fit` and `adapt` stand for."""
    if not isinstance(x, Source):
        if d is None:
            raise EvoiirError("pass both x and d; or one Record, such as `evoiir.read(path)` gives")
        return Record(x, d, sample_rate, at_rest=at_rest)  # type: ignore[arg-type]
    if d is not None:
        raise EvoiirError(f"a {type(x).__name__} holds its own output: leave out d")
    return x if sample_rate is None else replace(x, sample_rate=sample_rate)


def _number_format(bits: int | None, data_bits: int | None) -> NumberFormat | None:
    if bits is None:
        if data_bits is not None:
            raise EvoiirError("--data-bits needs --bits, the width of the coefficients")
        return None
    bits = whole_number("number of bits", bits, 4, MAX_WORD_BITS)
    number_format = NumberFormat(data_bits_for(bits) if data_bits is None else data_bits, bits)
    check_format(number_format)
    return number_format


def _fit_by_method(
    source: Source, method: Any, parameters: Mapping[str, Any], evaluations: int | None, shared: dict[str, Any]
) -> tuple[FloatFit, str, tuple[str, ...]]:
    """The default method settles the order, delay and offsets; the named one then searches from nothing."""
    from evoiir import methods

    methods.check(method, parameters)
    guide = float_fit(source, chip_order=64, **shared)
    order = Settings(shared["order"]).order or max(guide.filter.order, 1)
    problem = replace(guide.problem, notes=tuple(note for note in guide.problem.notes if "would cancel" not in note))
    model, used, history, notes = methods.fit_with(
        method,
        problem.u,
        problem.d,
        structure=problem.structure or Structure(order),
        parameters=parameters,
        evaluations=evaluations,
        seed=shared["seed"],
        unscored=problem.unscored,
    )
    problem, default = problem.later(model.delay), guide.problem.error(guide.filter)
    if decibels(problem.error(model)) > max(decibels(default) + 1, -100):
        notes = (*notes, f"The default method reaches {decibels(default):.1f} dB at order {guide.filter.order}.")
    return FloatFit(problem.place(model), problem, used, tuple(history)), methods.method_name(method), tuple(notes)
