from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoiir_boards import all_boards
from evoiir_gateware.spec.live import LiveSettings, LiveStatus
from evoiir_gateware.spec.memory_map import REGION_BITS, Region, Status, Window, gene_address, member_address
from evoiir_gateware.spec.registers import from_words, registers_of, to_words, word_count
from evoiir_gateware.spec.search import SearchSettings

PRESETS = [preset for board in all_boards() for preset in board.presets]


@pytest.mark.parametrize("group", [Window, Status, SearchSettings, LiveSettings, LiveStatus])
@given(data=st.data())
def test_registers_come_back_from_their_words(group, data):
    values = group(**{r.name: data.draw(st.integers(0, 2**r.bits - 1)) for r in registers_of(group)})
    words = to_words(values)
    assert len(words) == word_count(group) and max(words) < 1 << 16
    assert from_words(group, words) == values


def test_a_wide_register_is_low_word_first():
    assert to_words(Status(busy=1, steps=0x123456, restarts=7, saturations=0, cycles=1 << 32)) == [
        1,
        0x3456,
        0x12,
        7,
        0,
        0,
        0,
        0,
        1,
    ]


@pytest.mark.parametrize("sections", [-1, 16])
def test_a_value_that_does_not_fit_is_named(sections):
    with pytest.raises(ValueError, match=f"sections is {sections}, but its register holds 0 to 15"):
        to_words(replace(Window(samples=1, sections=1), sections=sections))


def test_regions_fit_their_field():
    assert max(Region) < 1 << REGION_BITS and len(Region) == len(Region.__members__)


@pytest.mark.parametrize("preset", PRESETS, ids=lambda preset: f"{preset.board}-{preset.name}")
def test_a_presets_limits_fit_the_registers_and_addresses(preset):
    genes, population = 1 + 4 * preset.max_sections, preset.max_population
    bits = genes * preset.format.coefficient_bits
    assert to_words(
        SearchSettings(last_index=population // 2 - 1, last_gene=genes - 1, genome_bits=bits, steps=2, seed=1)
    )
    assert to_words(Window(samples=preset.max_samples, sections=preset.max_sections))
    for size in (2, 6, population):
        places = {
            gene_address(preset, member_address(preset, size, member), side) + gene
            for member in range(size) for side in (0, 1) for gene in range(genes)
        }  # fmt: skip
        assert len(places) == 2 * size * genes and max(places) < 1 << 16
