"""The papers' methods beside PyGAD, pycma and SciPy's differential evolution.

    python -m benchmarks.methods [--speed-only] [--seeds N]

Needs the `benchmark` extra. The speed table takes seconds, and the table of evaluations a few minutes.
"""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import cma
import numpy as np
import pygad
from benchmarks.measuring import timed, verdict
from scipy.optimize import differential_evolution
from scipy.signal import lfilter

from evoiir.experiments.streams import Identification
from evoiir.methods import Search, fit_with
from evoiir.methods.catalogue import METHODS
from evoiir.methods.record_search import RecordTask, form_of, split_parameters
from evoiir.methods.tracing import trace_search
from evoiir.plants import PLANTS, plant_record
from evoiir.structures.form import Form

TARGET_RATIO = 20
POPULATION, BITS, WINDOW, GENERATIONS = 50, 14, 100, 200
TARGET, BUDGET, SAMPLES = 1e-4, 50_000, 256
PLANT_NAMES = ("thesis-4", "thesis-6", "lem-linear")


def our_ga(seed: int) -> int:
    task = Identification(PLANTS["thesis-6"], Form("parallel", 6, "unit"), WINDOW, 0, np.random.default_rng(seed))
    return trace_search("ga", task, POPULATION * GENERATIONS, seed, None).evaluations


def pygad_ga(seed: int, real: bool) -> int:
    """The thesis's settings. With real genes PyGAD has a fourteenth as many to mutate, which is its fastest."""
    rng, calls, weights = np.random.default_rng(seed), 0, 2.0 ** np.arange(BITS)[::-1] / (2**BITS - 1)
    inputs = rng.standard_normal((GENERATIONS + 2, WINDOW))
    outputs = lfilter(PLANTS["thesis-6"].b, PLANTS["thesis-6"].a, inputs)

    def fitness(ga: pygad.GA, genes: np.ndarray, index: int) -> float:
        nonlocal calls
        calls += 1
        k = (genes.clip(-1, 1) if real else 2 * genes.reshape(-1, BITS) @ weights - 1).reshape(-1, 2)
        x, d = inputs[ga.generations_completed], outputs[ga.generations_completed]
        return np.mean((d - sum(lfilter([1.0], [1, k1 * (1 + k2), k2], x) for k1, k2 in k)) ** 2) ** -4

    def flip(children: np.ndarray, ga: pygad.GA) -> np.ndarray:
        return children.astype(int) ^ (rng.random(children.shape) < 0.075)

    coding = (
        {"initial_population": rng.uniform(-1, 1, (POPULATION, 6)), "mutation_probability": 0.075}
        if real
        else {"initial_population": rng.integers(2, size=(POPULATION, 6 * BITS)), "mutation_type": flip}
    )
    shared = {"parent_selection_type": "rws", "crossover_probability": 0.8, "keep_elitism": 0, "keep_parents": 0}
    pygad.GA(GENERATIONS, POPULATION, fitness, random_seed=seed, suppress_warnings=True, **shared, **coding).run()
    return calls


def speed() -> None:
    runners: dict[str, Callable[[int], int]] = {
        "evoiir `ga`": our_ga,
        "PyGAD, bit strings, mutation in NumPy": lambda seed: pygad_ga(seed, real=False),
        "PyGAD, real genes": lambda seed: pygad_ga(seed, real=True),
    }
    our_ga(0)
    rates = dict.fromkeys(runners, 0.0)
    for seed in range(3):
        for name, run in runners.items():
            count, cost = timed(run, seed)
            rates[name] = max(rates[name], count / cost.cpu)
    print("| Genetic algorithm | Evaluations a second |\n|---|---|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:,.0f} |")
    ours, *peers = rates.values()
    ratio = ours / max(peers)
    verdict(f"{TARGET_RATIO} times the faster PyGAD", f"{ratio:.0f} times", ratio >= TARGET_RATIO)


class Reached(Exception):
    pass


class Counted:
    """A record's NMSE, which ends the search when the target or the budget is reached."""

    def __init__(self, plant: str, seed: int) -> None:
        record = plant_record(plant, SAMPLES, seed)
        gain = 1 if record.structure.numerator == "unit" else record.x.std() / record.d.std()
        form = form_of(record.structure, split_parameters(METHODS["ga"], None)[1])
        self.task, self.used, self.needed = RecordTask(form, record.x, gain * record.d), 0, math.inf
        self.lower, self.upper = form.lower, form.upper

    def __call__(self, genes: np.ndarray) -> np.ndarray:
        errors = self.task.nmse(np.array(genes, ndmin=2))
        if errors.min() <= TARGET:
            self.needed = self.used + int((errors <= TARGET).argmax()) + 1
        self.used += len(errors)
        if self.used >= BUDGET or self.needed < math.inf:
            raise Reached
        return errors


def run_cma(cost: Counted, seed: int) -> None:
    rng = np.random.default_rng(seed)
    options = {
        "bounds": [cost.lower, cost.upper],
        "CMA_stds": cost.upper,
        "seed": seed + 1,
        "verbose": -9,
        "verb_log": 0,
    }
    cma.fmin2(lambda genes: cost(genes)[0], lambda: rng.uniform(cost.lower, cost.upper), 0.5, options, restarts=9)


def run_scipy(cost: Counted, seed: int) -> None:
    bounds = list(zip(cost.lower, cost.upper, strict=True))
    differential_evolution(lambda genes: cost(genes)[0], bounds, rng=seed, polish=False, maxiter=BUDGET)


def peer_needs(run: Callable[[Counted, int], None], plant: str, seed: int) -> float:
    cost = Counted(plant, seed)
    with suppress(Reached):
        run(cost, seed)
    return cost.needed


def method_needs(method: str, plant: str, seed: int) -> float:
    if METHODS[method].kind == "adaptive":
        record = plant_record(plant, SAMPLES, seed)
        history = fit_with(method, record.x, record.d, structure=record.structure, seed=seed).history
        return next((count for count, error in history if error <= 10 * math.log10(TARGET)), math.inf)
    cost = Counted(plant, seed)
    search = Search(method, cost.lower, cost.upper, evaluations=BUDGET, seed=seed)
    while not search.done and search.best_cost > TARGET * cost.task.power:
        search.tell(cost.task.cost(search.ask()))
    return next((count for count, error in search.history if error <= TARGET * cost.task.power), math.inf)


def evaluations(seeds: int) -> None:
    contenders = {"pycma, with restarts": partial(peer_needs, run_cma), "SciPy's DE": partial(peer_needs, run_scipy)}
    contenders |= {f"`{name}`": partial(method_needs, name) for name in METHODS}
    print(f"| Method | {' | '.join(PLANT_NAMES)} |\n|---|" + "---|" * len(PLANT_NAMES))
    for name, needs in contenders.items():
        cells = []
        for plant in PLANT_NAMES:
            reached = [count for seed in range(seeds) if (count := needs(plant, seed)) < math.inf]
            cells.append(f"{np.median(reached):,.0f} ({len(reached)})" if reached else "none")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed-only", action="store_true")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    speed()
    if not arguments.speed_only:
        evaluations(arguments.seeds)
