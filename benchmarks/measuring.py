"""Clocks, peak memory and verdicts, which the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

EVOIIR = Path(sys.executable).with_name("evoiir")


class Cost(NamedTuple):
    """Seconds by the clock, processor seconds of all threads and children, and peak memory in MB."""

    wall: float
    cpu: float
    memory: float = float("nan")


def mark(met: bool) -> str:
    return "met" if met else "MISSED"


def verdict(target: str, measured: str, met: bool) -> None:
    print(f"{mark(met):<8}{target}: {measured}", flush=True)


@contextmanager
def silenced() -> Iterator[None]:
    """The peers print their progress, some from C."""
    sys.stdout.flush()
    kept = os.dup(1)
    with open(os.devnull, "w") as nowhere, warnings.catch_warnings(action="ignore"):
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            sys.stdout.flush()
            os.dup2(kept, 1)
            os.close(kept)


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, Cost]:
    with silenced():
        children, wall, cpu = sum(os.times()[2:4]), time.perf_counter(), time.process_time()
        answer = function(*arguments, **options)
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        return answer, Cost(wall, cpu + sum(os.times()[2:4]) - children)


def best_of(runs: int, work: Callable[[], Cost], patience: float = float("inf")) -> Cost:
    """The least of each figure. No run starts once `patience` seconds have gone."""
    costs = [work()]
    while len(costs) < runs and sum(cost.wall for cost in costs) < patience:
        costs.append(work())
    return Cost(*map(min, zip(*costs, strict=True)))


def megabytes(peak_resident: int) -> float:
    """From `ru_maxrss`, which macOS counts in bytes and Linux in KiB."""
    return peak_resident * (1 if sys.platform == "darwin" else 1024) / 1e6


def process_cost(command: Sequence[str | Path], **options: Any) -> Cost:
    """Runs a command, which must succeed. Its peak memory starts from the caller's, so call from a small process."""
    with tempfile.TemporaryFile() as said:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=said, stderr=said, **options)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        if process.returncode:
            said.seek(0)
            raise ChildProcessError(f"{' '.join(map(str, command))} failed:\n{said.read().decode()[-3000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, megabytes(usage.ru_maxrss))
