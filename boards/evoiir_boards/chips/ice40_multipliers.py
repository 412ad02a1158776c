"""Times the iCE40's multipliers, which nextpnr takes for registers with no delay, however they are configured."""

import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from evoiir_gateware.errors import EvoiirError

# The data sheet allows 50 MHz for a 16 x 16 multiplier with its pipeline registers bypassed. The other figures are
# rounded up from IceStorm's worst-case timing data: 1.9 ns for a 16-bit adder, of which two follow the multiplier, and
# 2.0 ns from the clock to an output.
_INSIDE_NS = 20.0 + 2 * 2.0
_CLOCK_TO_OUTPUT_NS = 2.5
_REGISTERED_OUTPUT = "01"

_WIRE = re.compile(r"\(INTERCONNECT (\S+) (\S+) \(\d+:\d+:(\d+)\)")
_CELL = re.compile(r'\(CELLTYPE "(\w+)"\)\s+\(INSTANCE (\S+)\)(.*?)(?=\(CELLTYPE|\Z)', re.DOTALL)
_ARC = re.compile(r"\(IOPATH (\w+) (\w+) \(\d+:\d+:(\d+)\)")
_SETUP = re.compile(r"\(SETUPHOLD \(posedge (\w+)\) \(\w+ \w+\) \(\d+:\d+:(\d+)\)")


def multiplier_fmax(folder: Path) -> float:
    """In MHz: the lower of what the multipliers allow inside, and what the routed paths from their outputs allow."""
    check_registers(json.loads((folder / "top.json").read_text())["modules"]["top"]["cells"])
    outside_ns = _CLOCK_TO_OUTPUT_NS + longest_path_from_multipliers((folder / "top.sdf").read_text())
    return 1000 / max(_INSIDE_NS, outside_ns)


def check_registers(cells: dict[str, Any]) -> None:
    """Only with a register of its own at each input and output is a multiplier what nextpnr takes it for."""
    for name, cell in cells.items():
        if cell["type"] == "SB_MAC16":
            settings, wires = cell["parameters"], cell["connections"]
            driven = [port for port in "ABCD" if any(isinstance(bit, int) for bit in wires.get(port, ()))]
            bare = [f"input {port}" for port in driven if not int(settings[f"{port}_REG"], 2)]
            if {settings["TOPOUTPUT_SELECT"], settings["BOTOUTPUT_SELECT"]} != {_REGISTERED_OUTPUT}:
                bare.append("output")
            if bare:
                raise EvoiirError(
                    f"the multiplier {name} has no register of its own at its {' and '.join(bare)}, so its timing "
                    "cannot be checked: give it plain registers, with no reset, on both sides"
                )


def longest_path_from_multipliers(sdf: str) -> float:
    """Nanoseconds from a multiplier's output to a register, setup included, by nextpnr's delays."""
    onward: dict[str, list[tuple[str, int]]] = defaultdict(list)
    setups: dict[str, int] = {}
    outputs = []
    for source, sink, picoseconds in _WIRE.findall(sdf):
        onward[source].append((sink, int(picoseconds)))
    for kind, cell, body in _CELL.findall(sdf):
        setups |= {f"{cell}/{port}": int(picoseconds) for port, picoseconds in _SETUP.findall(body)}
        for source, sink, picoseconds in _ARC.findall(body):
            if kind == "ICESTORM_DSP":
                outputs.append(f"{cell}/{sink}")
            else:
                onward[f"{cell}/{source}"].append((f"{cell}/{sink}", int(picoseconds)))

    @cache
    def longest(port: str) -> int:
        return max([setups.get(port, 0), *(delay + longest(sink) for sink, delay in onward[port])])

    return max(map(longest, outputs), default=0) / 1000
