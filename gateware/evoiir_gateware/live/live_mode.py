"""The live filter and its sample paths on the link's bus."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Module, Mux, Signal

from evoiir_gateware.live.block_stream import BlockStream
from evoiir_gateware.live.i2s import I2S_PINS, I2sPath
from evoiir_gateware.live.live_filter import LiveFilter
from evoiir_gateware.pipeline import delayed
from evoiir_gateware.register_file import addressed_word, written_registers
from evoiir_gateware.spec.live import LiveSettings, LiveStatus, Source
from evoiir_gateware.spec.memory_map import Region
from evoiir_gateware.spec.preset import Preset


def add_live_mode(
    m: Module, preset: Preset, bus: Any, writes: Callable[[Region], Any], pins: Any
) -> tuple[LiveFilter, dict[Region, Any]]:
    """Returns the filter, for joining to an engine and a record, and what the host can read."""
    m.submodules.live = live = LiveFilter(preset)
    m.submodules.stream = stream = BlockStream(preset)
    m.submodules.i2s = i2s = I2sPath(preset)
    settings = written_registers(m, LiveSettings, bus, writes(Region.LIVE))
    m.d.comb += [live.settings.eq(settings), live.peek_at.eq(bus.address), i2s.noise.eq(settings.noise)]
    m.d.comb += [stream.address.eq(bus.address), stream.value.eq(bus.write_data), stream.ready.eq(live.ready)]
    m.d.comb += [stream.write.eq(writes(Region.STREAM)), stream.start.eq(writes(Region.STREAM_LENGTH))]
    for name, member in I2S_PINS.items():
        inner, outer = getattr(i2s, name), getattr(pins, name)
        m.d.comb += outer.eq(inner) if member.flow == member.flow.Out else inner.eq(outer)

    paths: dict[Source, Any] = {Source.UART: stream, Source.I2S: i2s}
    for source, path in paths.items():
        m.d.comb += path.enabled.eq(delayed(m, live.running & (settings.source == source), 1, f"{source.name}_on"))
        m.d.comb += Cat(path.answered, path.y, path.e).eq(Cat(live.answered, live.y, live.e))
    m.d.comb += live.word.eq(Mux(settings.source == Source.I2S, i2s.word, stream.word))
    m.d.comb += [live.has_u.eq(i2s.has_u | stream.has_u), live.has_d.eq(i2s.has_d | stream.has_d)]

    status = Signal.like(live.status)
    m.d.comb += [status.eq(live.status), status.streaming.eq(stream.streaming)]
    readable = {Region.LIVE_FILTER: live.peek, Region.STREAM: stream.word.as_unsigned()}
    return live, readable | {Region.LIVE_STATUS: addressed_word(LiveStatus, status, bus)}
