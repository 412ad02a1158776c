"""The schedule of live mode."""

from typing import Any

from amaranth import Cat, Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.filtering.lane_bank import coefficient_write
from evoiir_gateware.filtering.record import sample_write
from evoiir_gateware.layouts import register_layout
from evoiir_gateware.live.filter_pair import FilterPair
from evoiir_gateware.live.trial import Trial
from evoiir_gateware.pipeline import data_register, delayed
from evoiir_gateware.spec.live import LiveSettings, LiveStatus, Source, symbol_level
from evoiir_gateware.spec.memory_map import Window
from evoiir_gateware.spec.preset import Preset, index_bits


class LiveFilter(wiring.Component):
    """Filters each sample, stores it in the record's ring, and at each hop's end judges the trial and starts a search.

    It takes `u` and then `d` from `word` when `ready`. `y` and `e` are `answered` 4 max(sections, 2) + 16 cycles after
    `d` (two more with a deep pipeline). It uses three multipliers.
    """

    def __init__(self, preset: Preset) -> None:
        self.preset = preset
        word = signed(preset.format.data_bits)
        super().__init__(
            {
                "settings": In(register_layout(LiveSettings)),
                "window": In(register_layout(Window)),
                "start": In(1),
                "stop": In(1),
                "running": Out(1),
                "status": Out(register_layout(LiveStatus)),
                "ready": Out(1),
                "word": In(word),
                "has_u": In(1),
                "has_d": In(1),
                "answered": Out(1),
                "y": Out(word),
                "e": Out(word),
                "sample": Out(sample_write(preset)),
                "writable": In(1),
                "first": Out(index_bits(preset.max_samples)),
                "search": Out(1),
                "resume": Out(1),
                "searching": In(1),
                "candidate": In(coefficient_write(preset)),
                "peek_at": In(preset.gene_index_bits),
                "peek": Out(preset.format.coefficient_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, status, address_bits = self.settings, self.status, len(self.first)
        m.submodules.pair = pair = FilterPair(self.preset)
        m.submodules.trial = trial = Trial(self.preset)
        u, d = data_register(self.word.shape(), "u"), data_register(self.word.shape(), "d")
        on_trial, filled, stopping = (data_register(1, name) for name in ("on_trial", "filled", "stopping"))
        heard, into_hop = data_register(2, "heard"), data_register(address_bits, "into_hop")
        samples, swaps, overruns = (data_register(len(status[n]), n) for n in ("samples", "swaps", "overruns"))
        first = data_register(address_bits, "first")
        m.d.comb += [
            pair.sections.eq(self.window.sections),
            pair.samples.payload.u.eq(u),
            pair.of_challenger.eq(trial.of_challenger),
            pair.pardon.eq(~on_trial),
            pair.candidate.eq(self.candidate),
            pair.peek_at.eq(self.peek_at),
            trial.sum.eq(pair.sum),
            trial.d.eq(d),
            trial.open.eq(on_trial),
            Cat(self.answered, self.y, self.e, self.peek).eq(Cat(trial.done, trial.y, trial.e, pair.peek)),
            Cat(status.samples, status.swaps, status.overruns).eq(Cat(samples, swaps, overruns)),
            self.sample.address.eq(samples),
            self.sample.value.eq(u),
            self.first.eq(first),
        ]
        magnitude = delayed(m, u[:-1] ^ u[-1].replicate(len(u) - 1), 1, "magnitude")
        loud = delayed(m, magnitude > settings.silence, 1, "loud")
        adapting = delayed(m, heard.all() & ~settings.hold & ~stopping, 1, "adapting")
        window_start = (samples - self.window.samples)[:address_bits]
        has_window = delayed(m, samples[:address_bits] == self.window.samples[:address_bits], 1, "has_window")
        has_settled = delayed(m, into_hop == settings.settle[:address_bits], 1, "has_settled")
        has_hop = delayed(m, into_hop == settings.hop[:address_bits], 1, "has_hop")
        level = symbol_level(self.preset.format)
        with m.If(self.stop):
            m.d.sync += stopping.eq(1)
        with m.If(~self.running & ~self.searching):
            m.d.sync += first.eq(0)  # where a record that the host loads begins

        with m.FSM():
            with m.State("off"), m.If(self.start):
                m.d.comb += pair.forget.eq(1)
                m.d.sync += Cat(samples, swaps, overruns, filled, stopping, self.resume).eq(0)
                m.d.sync += self.running.eq(1)
                m.next = "clear"
            for state, following in {"clear": "clear again", "clear again": "begin hop"}.items():
                with m.State(state):
                    m.d.comb += pair.samples.valid.eq(1)
                    m.next = f"await {state}"
                with m.State(f"await {state}"), m.If(pair.done):
                    m.next = following
            with m.State("begin hop"):
                m.d.sync += Cat(into_hop, on_trial, heard).eq(0)
                m.next = "await u"

            with m.State("await u"):
                m.d.comb += self.ready.eq(1)
                m.d.sync += u.eq(self.word)
                with m.If(stopping):
                    m.d.sync += self.running.eq(0)
                    m.next = "off"
                with m.Elif(self.has_u):
                    m.next = "await d"
            with m.State("await d"):
                m.d.sync += d.eq(self.word)
                with m.If(self.has_d):
                    m.next = "filter"
                with m.Elif(stopping):
                    m.next = "await u"
            with m.State("filter"):
                m.d.comb += [pair.samples.valid.eq(1), pair.samples.payload.live.eq(1)]
                m.next = "decide"
            with m.State("decide"), m.If(pair.done):
                m.d.comb += trial.start.eq(1)
                with m.If(settings.decide):
                    m.d.sync += d.eq(Mux(pair.sum[-1], -level, level))
                m.next = "compare"
            with m.State("compare"), m.If(trial.settled):
                m.d.sync += [heard.eq(heard | loud << on_trial), into_hop.eq(into_hop + 1)]
                m.next = "store u"
            with m.State("store u"), m.If(self.writable):
                m.d.comb += self.sample.u.eq(1)
                m.next = "store d"
            with m.State("store d"):
                m.d.comb += self.sample.value.eq(d)
                with m.If(self.writable):
                    m.d.comb += self.sample.d.eq(1)
                    m.d.sync += samples.eq(samples + 1)
                    m.next = "stored"
            with m.State("stored"):
                m.next = "count"
            with m.State("count"):
                with m.If(has_window):
                    m.d.sync += filled.eq(1)
                with m.If(has_settled):
                    m.d.sync += on_trial.eq(1)
                with m.If(has_hop):
                    m.next = "judge"
                with m.Else():
                    m.next = "await u"

            with m.State("judge"):
                with m.If(adapting & trial.challenger_leads & ~pair.challenger_saturated):
                    m.d.comb += pair.swap.eq(1)
                    m.d.sync += swaps.eq(swaps + 1)
                m.next = "renew"
            with m.State("renew"):
                with m.If(~self.searching):
                    m.d.comb += pair.admit.eq(1)
                    m.d.sync += first.eq(window_start)
                    m.next = "search"
                with m.Elif(settings.source == Source.I2S):
                    m.d.sync += overruns.eq(overruns + ~overruns.all())
                    m.next = "begin hop"
            with m.State("search"):
                with m.If(adapting & filled):
                    m.d.comb += self.search.eq(1)
                    m.d.sync += self.resume.eq(1)
                m.next = "begin hop"
        return m
