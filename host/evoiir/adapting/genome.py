"""The genes of a task's filter."""

import numpy as np

from evoiir.adapting.task import Task
from evoiir.chip_rows import genes_of
from evoiir.record import Structure
from evoiir_gateware.spec.genome import Gene

# Of the record's overall gain. With quiet taps random poles do not saturate, and the first generations grow the taps.
_START_REACH = 1 / 256


def free_genes(structure: Structure) -> int:
    taps = {"full": structure.order + 1, "gain": (structure.order + 1) // 2, "unit": 0}
    return structure.order + taps[structure.numerator]


def genes_for(task: Task, tap_reach: float | None = None) -> tuple[Gene, ...]:
    """Taps span at least `tap_reach` in the user's units, or else all that a word holds. Poles may lie anywhere."""

    def bits_for(reach: float) -> int:
        return int(np.clip(np.ceil(np.log2(2 * reach + 1)), 3, task.format.coefficient_bits))

    bits = task.format.coefficient_bits if tap_reach is None else bits_for(tap_reach * task.tap_unit)
    u_level, d_level = (np.linalg.norm(series) or 1.0 for series in (task.samples.u, task.samples.d))
    start_bits = min(bits_for(_START_REACH * d_level / u_level * (1 << task.format.fraction_bits)), bits)
    return genes_of(task.structure, task.format, bits, start_bits, round(task.tap_unit))
