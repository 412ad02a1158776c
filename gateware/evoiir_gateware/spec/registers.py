"""Groups of registers, each written once as a dataclass. A register starts a new 16-bit word, low word first."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, TypeVar

REGISTER_WORD_BITS = 16
Group = TypeVar("Group")


def register(bits: int, meaning: str, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"bits": bits, "meaning": meaning})


@dataclass(frozen=True)
class Register:
    name: str
    address: int
    bits: int
    meaning: str

    @property
    def words(self) -> int:
        return -(-self.bits // REGISTER_WORD_BITS)


def registers_of(group: Any) -> list[Register]:
    placed: list[Register] = []
    for entry in fields(group):
        placed.append(Register(entry.name, sum(r.words for r in placed), **entry.metadata))
    return placed


def word_count(group: Any) -> int:
    return sum(r.words for r in registers_of(group))


def to_words(values: Any) -> list[int]:
    words = []
    for r in registers_of(values):
        value = int(getattr(values, r.name))
        if not 0 <= value < 1 << r.bits:
            raise ValueError(f"{r.name} is {value}, but its register holds 0 to {(1 << r.bits) - 1}")
        words += [value >> REGISTER_WORD_BITS * i & (1 << REGISTER_WORD_BITS) - 1 for i in range(r.words)]
    return words


def from_words(group: type[Group], words: Sequence[int]) -> Group:
    def value(r: Register) -> int:
        return sum(int(words[r.address + i]) << REGISTER_WORD_BITS * i for i in range(r.words))

    return group(**{r.name: value(r) for r in registers_of(group)})
