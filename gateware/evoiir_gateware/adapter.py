"""The whole design: genetic engine, lanes and link."""

import struct
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from evoiir_gateware.engine.genetic_engine import GeneticEngine
from evoiir_gateware.engine.ports import EngineSize
from evoiir_gateware.filtering.decoder import Decoder
from evoiir_gateware.filtering.evaluator import Evaluator
from evoiir_gateware.layouts import register_layout
from evoiir_gateware.link.responder import Responder
from evoiir_gateware.pipeline import data_register, delayed
from evoiir_gateware.register_file import addressed_word, written_registers
from evoiir_gateware.spec.identity import IDENTITY_BYTES, Identity, build_hash
from evoiir_gateware.spec.memory_map import Action, Region, Status, Window
from evoiir_gateware.spec.preset import Preset
from evoiir_gateware.spec.registers import REGISTER_WORD_BITS
from evoiir_gateware.spec.search import SearchSettings


class Adapter(wiring.Component):
    """What a bitstream and the simulated board hold. `busy` and `talking` are for status lights."""

    def __init__(self, preset: Preset) -> None:
        self.preset = preset
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "busy": Out(1), "talking": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        preset = self.preset
        m.submodules.link = link = Responder(preset.clocks_per_bit, preset.word_bytes)
        m.submodules.engine = engine = GeneticEngine(EngineSize.of(preset))
        m.submodules.decoder = decoder = Decoder(preset)
        m.submodules.evaluator = evaluator = Evaluator(preset)
        wiring.connect(m, engine.genes, decoder.genes)
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx), self.talking.eq(link.active)]
        m.d.sync += self.busy.eq(engine.busy | evaluator.busy)
        bus = link.bus

        def writes(region: Region) -> Any:
            """A search never sees its settings or record change."""
            return bus.write & delayed(m, (bus.region == region) & ~self.busy, 1, f"{region.name.lower()}_open")

        def acts(action: Action) -> Any:
            written = bus.write & (bus.region == Region.ACTION) if action == Action.STOP else writes(Region.ACTION)
            return delayed(m, written & (bus.write_data[:2] == action), 1, action.name.lower())

        settings = written_registers(m, SearchSettings, bus, writes(Region.SEARCH))
        window = written_registers(m, Window, bus, writes(Region.WINDOW))
        search, score = acts(Action.SEARCH), acts(Action.SCORE)
        table, sample, coefficient = engine.table, evaluator.sample, evaluator.coefficient
        m.d.comb += [
            engine.settings.eq(settings),
            engine.start.eq(search),
            engine.stop.eq(acts(Action.STOP)),
            engine.score.eq(evaluator.score),
            table.index.eq(bus.address),
            table.value.eq(bus.write_data),
            table.set_offset.eq(writes(Region.GENE_OFFSETS)),
            table.set_shape.eq(writes(Region.GENE_SHAPES)),
            evaluator.window.eq(window),
            evaluator.last_index.eq(settings.last_index),
            sample.address.eq(bus.address),
            sample.value.eq(bus.write_data),
            sample.u.eq(writes(Region.INPUT)),
            sample.d.eq(writes(Region.DESIRED)),
        ]
        with m.If(self.busy):
            m.d.comb += coefficient.eq(decoder.coefficient)
        with m.Else():
            m.d.comb += [
                Cat(coefficient.slot, coefficient.member).eq(bus.address),
                coefficient.value.eq(bus.write_data),
            ]
            m.d.comb += coefficient.valid.eq(writes(Region.COEFFICIENTS))
        gene = engine.genes.payload
        half_bred = Mux(engine.genes.ready & gene.ends_half, 1 << gene.member[-1], 0)
        m.d.sync += evaluator.request.eq(half_bred | score.replicate(2))

        status = self._count(m, engine, evaluator, start=search | score)
        m.d.comb += [engine.genome_at.eq(bus.address), engine.entry_at.eq(bus.address[1:])]
        readable = {
            Region.IDENTITY: self._identity(m, bus),
            Region.STATUS: addressed_word(Status, status, bus),
            Region.BEST: engine.best,
            Region.GENES: engine.genome,
            Region.SCORES: engine.entry.word_select(bus.address[0], REGISTER_WORD_BITS),
        }
        word = data_register(len(bus.read_data), "word")
        m.d.comb += bus.read_data.eq(word)
        with m.Switch(bus.region):
            for region, value in readable.items():
                with m.Case(region):
                    m.d.sync += word.eq(value)
        return m

    def _count(self, m: Module, engine: GeneticEngine, evaluator: Evaluator, start: Any) -> Any:
        status = Signal(register_layout(Status))
        m.d.comb += [status.busy.eq(self.busy), status.steps.eq(engine.steps)]
        for name, event in {
            "restarts": engine.restarted,
            "saturations": evaluator.saturated,
            "cycles": self.busy,
        }.items():
            counter = data_register(len(status[name]), name)
            m.d.comb += status[name].eq(counter)
            with m.If(delayed(m, event, 1, f"{name}_event")):
                m.d.sync += counter.eq(counter + 1)
            with m.If(start):
                m.d.sync += counter.eq(0)
        return status

    def _identity(self, m: Module, bus: Any) -> Any:
        words = struct.unpack(f"<{IDENTITY_BYTES // 2}H", Identity(self.preset, build_hash(self.preset)).to_bytes())
        m.submodules.identity = memory = Memory(shape=16, depth=len(words), init=words)
        port = memory.read_port()
        m.d.comb += port.addr.eq(bus.address)
        return port.data
