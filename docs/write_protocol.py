"""Writes protocol.md from `evoiir_gateware.spec`. Run it after changing the spec: `python docs/write_protocol.py`."""

import inspect
import pkgutil
import struct
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

from evoiir_gateware import spec
from evoiir_gateware.spec import frames, identity
from evoiir_gateware.spec.memory_map import Action, Region, ScoreTable
from evoiir_gateware.spec.preset import Preset
from evoiir_gateware.spec.registers import REGISTER_WORD_BITS, registers_of

PAGE = Path(__file__).with_name("protocol.md")


def table(headings: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [f"| {headings} |", "|---" * (headings.count("|") + 1) + "|"]
    return "\n".join([*lines, *(f"| {' | '.join(map(str, row))} |" for row in rows)])


def numbered(members: Iterable) -> str:
    return ", ".join(f"{member.value} `{member.name}`" for member in members)


def register_groups() -> list[type]:
    modules = [import_module(found.name) for found in pkgutil.iter_modules(spec.__path__, f"{spec.__name__}.")]
    kinds = {kind for module in modules for kind in vars(module).values() if isinstance(kind, type)}
    groups = [kind for kind in kinds if is_dataclass(kind) and all("bits" in f.metadata for f in fields(kind))]
    return sorted(groups, key=lambda kind: kind.__name__)


def register_section(group: type) -> str:
    rows = [
        (f"{r.address}" + f" to {r.address + r.words - 1}" * (r.words > 1), f"`{r.name}`", r.bits, r.meaning)
        for r in registers_of(group)
    ]
    return f"### {group.__name__}\n\n{inspect.getdoc(group)}\n\n{table('Address | Name | Bits | Meaning', rows)}"


def page() -> str:
    header = zip(frames.Header._fields, frames.HEADER.format[1:], strict=True)
    request = frames.HEADER.pack(*frames.Header(frames.Operation.READ, 0x1234, 7, Region.STATUS, 0, 2))
    registers = "\n\n".join(map(register_section, register_groups()))
    encoded, preset_keys = frames.encode_frame(request).hex(" "), ", ".join(f"`{key.name}`" for key in fields(Preset))
    return f"""\
# The serial protocol

<!-- Written by docs/write_protocol.py from the spec. Edit those, not this page. -->

This is version {identity.PROTOCOL_VERSION}, for anyone who writes a host of their own. The line has 8 data bits, no
parity, one stop bit and no flow control, at the preset's baud.

## Frames

{inspect.getdoc(frames).split(chr(10), 2)[2]}

{table("Header field | Bytes", ((f"`{name}`", struct.calcsize(code)) for name, code in header))}

The operations are {numbered(frames.Operation)}, and `ANSWER` is {frames.ANSWER:#x}. A host first claims
the board with a session number other than 0, and then changes the sequence number with each new request. Anyone may
read. Reads and writes cover `words` consecutive addresses of one region.

The CRC is zlib's, over header and data, low byte first. Before encoding, a frame has at most
{frames.MAX_FRAME_BYTES} bytes, of which {frames.MAX_DATA_BYTES} are data. Ask for no more than that in a read, and send
all the words that a write announces: the board checks neither.

This asks for the first two status words:

```python
from evoiir_gateware.spec.frames import HEADER, Header, Operation, encode_frame
from evoiir_gateware.spec.memory_map import Region

request = Header(Operation.READ, session=0x1234, sequence=7, region=Region.STATUS, address=0, words=2)
assert encode_frame(HEADER.pack(*request)).hex(" ") == "{encoded}"
```

## The handshake

A word has enough bytes for the preset's samples and coefficients, and at least two. Read one word of `IDENTITY` to
learn how many. That region holds {identity.IDENTITY_BYTES} bytes of JSON with the keys `protocol`, `build` (a hash of
the gateware's source and the preset) and `preset`, which has:
{preset_keys}.

## Regions

{table("Number | Name | Use", ((region.value, f"`{region.name}`", region.meaning) for region in Region))}

The actions are {numbered(Action)}.
A write that its region does not allow at that moment is acknowledged and has no effect. Samples and coefficients are in
two's complement, and come back without their sign extended; [number formats](number-formats.md) gives their meaning.

An address such as `side, member, gene` is those fields end to end, the last in the lowest bits:

| Field | Bits | Value |
|---|---|---|
| `gene` | Enough to number 1 + 4 `max_sections` genes | Its place in the genome |
| `member` | log2 of `max_population` | The half of the population in the top bit, the index in that half below |
| `side` | 1 | Which of the member's two places holds it; the other holds its last child |
| `table` | 2 | {numbered(ScoreTable)}; `BEST` has one entry, and the action `SCORE` fills `CHILDREN` |
| `word` | 1 | 0 for a score's low {REGISTER_WORD_BITS} bits |

## A search

1. Claim the board and read `IDENTITY`. Write the action `STOP`, and read `STATUS` until `busy` is 0.
2. Write `INPUT`, `DESIRED`, `WINDOW`, `GENE_OFFSETS`, `GENE_SHAPES` and `SEARCH`, then the action `SEARCH`.
3. Read `STATUS` until `busy` is 0, then `BEST`. That is a genome only if the table `BEST` holds a score below the
   worst.

## Registers

Each register starts a new word and takes {REGISTER_WORD_BITS} bits of it, low word first, however wide the link's words
are. Settings have no defaults in the chip, and a reset does not clear them: write a whole group.

{registers}
"""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
