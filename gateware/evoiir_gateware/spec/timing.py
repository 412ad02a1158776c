"""How long the chip takes. A test holds these bounds against the simulated board's cycle counter."""

from evoiir_gateware.spec.memory_map import Window
from evoiir_gateware.spec.preset import Preset
from evoiir_gateware.spec.search import SearchSettings


def scoring_cycles(preset: Preset, window: Window, half_size: int) -> int:
    """The most that the lanes take for half a population."""
    batches, chain = -(-half_size // preset.lanes), 0 if preset.lanes <= 8 else preset.lanes // 8 + 2
    playing = (window.samples + 3) * (4 * max(window.sections, 2) + 2)
    return batches * (playing + 12) + half_size * (preset.squares_bits + 3 + chain)


def breeding_cycles(preset: Preset, settings: SearchSettings) -> int:
    """The most that the engine takes for a step of the difference operator.

    A random member is drawn again if it lies past the population's end. That has no strict limit, so unless the
    population is a power of two this allows two repeats a draw, which is over twice the mean.
    """
    genes, bits, half_size = settings.last_gene + 1, preset.format.coefficient_bits, settings.last_index + 1
    draw = 5 if half_size.bit_count() == 1 else 9
    genome = genes * (10 + max(bits, 10)) + genes // 4 * 2 * bits
    child = genome + max(draw * (settings.tournament + 2) + 22, 32)
    return half_size * (child + 13 + 2 * 4) + genome + 30


def search_cycles(preset: Preset, window: Window, settings: SearchSettings) -> int:
    """The most that a search with the difference operator takes. Scoring and breeding overlap but for the ends."""
    scoring, breeding = scoring_cycles(preset, window, settings.last_index + 1), breeding_cycles(preset, settings)
    return settings.steps * max(scoring, breeding) + 2 * min(scoring, breeding)
