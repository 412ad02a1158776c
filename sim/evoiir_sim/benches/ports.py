"""A component's ports under the names that they have in Verilog."""

from amaranth import Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring


def ports_of(design: wiring.Component) -> dict[str, tuple[wiring.Member, Signal]]:
    """Constants, such as the `ready` of a stream that is always ready, are left out."""
    ports = {"__".join(path): (member, Value.cast(value)) for path, member, value in design.signature.flatten(design)}
    return {
        name: (member, value) for name, (member, value) in ports.items() if isinstance(value, Signal) and len(value)
    }


def rtlil_of(design: wiring.Component, name: str) -> str:
    ports = {port: (signal, None) for port, (_, signal) in ports_of(design).items()}
    return rtlil.convert(design, name, ports=ports, emit_src=False)
