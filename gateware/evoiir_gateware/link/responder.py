"""Carries out the host's requests."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.link.frames import FrameReceiver, FrameTransmitter
from evoiir_gateware.link.uart import UartReceiver, UartTransmitter
from evoiir_gateware.pipeline import data_register
from evoiir_gateware.spec.frames import ANSWER, HEADER, Operation
from evoiir_gateware.spec.memory_map import REGION_BITS

READ_CYCLES = 7


def bus_signature(word_bytes: int) -> wiring.Signature:
    """`read_data` must follow the address within `READ_CYCLES`. The address is steady well before `write`."""
    word = 8 * word_bytes
    return wiring.Signature(
        {
            "region": Out(REGION_BITS),
            "address": Out(16),
            "write": Out(1),
            "write_data": Out(word),
            "read_data": In(word),
        }
    )


class Responder(wiring.Component):
    """The whole link: UART pins on one side and a bus on the other. `active` is high while it serves a request."""

    def __init__(self, clocks_per_bit: int, word_bytes: int) -> None:
        self.clocks_per_bit, self.word_bytes = clocks_per_bit, word_bytes
        super().__init__(
            {"rx": In(1, init=1), "tx": Out(1, init=1), "bus": Out(bus_signature(word_bytes)), "active": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.uart_in = uart_in = UartReceiver(self.clocks_per_bit)
        m.submodules.uart_out = uart_out = UartTransmitter(self.clocks_per_bit)
        m.submodules.request = request = FrameReceiver()
        m.submodules.answer = answer = FrameTransmitter()
        wiring.connect(m, uart_in.bytes, request.bytes)
        wiring.connect(m, answer.bytes, uart_out.bytes)
        bus, byte, reply = self.bus, request.byte, answer.content

        position, words = data_register(8, "position"), data_register(8, "words")
        region, address = data_register(len(bus.region), "region"), data_register(len(bus.address), "address")
        word, part = data_register(len(bus.write_data), "word"), data_register(range(self.word_bytes), "part")
        operation, allowed = data_register(2, "operation"), data_register(1, "allowed")
        pause = data_register(range(READ_CYCLES + 1), "pause")
        owner = Signal(16)
        sequence = data_register(8, "sequence")
        m.d.comb += [uart_in.rx.eq(self.rx), self.tx.eq(uart_out.tx), self.active.eq(request.full)]
        m.d.comb += [request.read_at.eq(position), bus.region.eq(region), bus.address.eq(address)]
        m.d.comb += bus.write_data.eq(word)
        claiming, reading = operation == Operation.CLAIM, operation == Operation.READ

        def next_part(again: str, then: str) -> None:
            m.d.sync += [word.eq(Cat(word[8:], byte)), position.eq(position + 1), part.eq(part + 1)]
            with m.If(part == self.word_bytes - 1):
                m.next = then
            with m.Else():
                m.next = again

        with m.FSM():
            with m.State("idle"):
                m.d.sync += position.eq(0)
                with m.If(request.full):
                    m.next = "fetch header"
            with m.State("fetch header"):
                m.next = "parse"
            with m.State("parse"):
                m.next = "echo"
                with m.Switch(position[:3]):
                    with m.Case(0):
                        m.d.sync += [operation.eq(byte), allowed.eq(1)]
                        with m.If(byte & ANSWER):  # a wire that echoes must not start an endless exchange
                            m.next = "release"
                    for number in range(2):
                        with m.Case(1 + number):
                            with m.If(claiming):
                                m.d.sync += owner.word_select(number, 8).eq(byte)
                            with m.Elif(owner.word_select(number, 8) != byte):
                                m.d.sync += allowed.eq(0)
                    with m.Case(3), m.If(allowed):
                        m.d.sync += [sequence.eq(byte), allowed.eq(sequence != byte)]
                    with m.Case(4):
                        m.d.sync += region.eq(byte)
                    with m.Case(5, 6):
                        m.d.sync += address.eq(Cat(address[8:], byte))
                    with m.Case(7):
                        m.d.sync += words.eq(byte)
            with m.State("echo"):
                m.d.comb += [reply.valid.eq(1), reply.payload.eq(byte)]
                with m.Switch(position[:3]):
                    with m.Case(0):
                        m.d.comb += reply.payload.eq(byte | ANSWER)
                    for number in range(2):
                        with m.Case(1 + number):
                            m.d.comb += reply.payload.eq(owner.word_select(number, 8))
                with m.If(reply.ready):
                    m.d.sync += position.eq(position + 1)
                    with m.If(position[:3] == HEADER.size - 1):
                        m.next = "next word"
                    with m.Else():
                        m.next = "fetch header"

            with m.State("next word"):
                m.d.sync += [part.eq(0), pause.eq(READ_CYCLES), words.eq(words - 1)]
                with m.If(words.any() & reading):
                    m.next = "read"
                with m.Elif(words.any() & (operation == Operation.WRITE) & allowed):
                    m.next = "fetch data"
                with m.Else():
                    m.next = "send"
            with m.State("read"):
                m.d.sync += [pause.eq(pause - 1), word.eq(bus.read_data)]
                with m.If(pause == 0):
                    m.next = "reply"
            with m.State("reply"):
                m.d.comb += [reply.valid.eq(1), reply.payload.eq(word)]
                with m.If(reply.ready):
                    next_part("reply", then="advance")
            with m.State("fetch data"):
                m.next = "assemble"
            with m.State("assemble"):
                next_part("fetch data", then="write")
            with m.State("write"):
                m.d.comb += bus.write.eq(1)
                m.next = "advance"
            with m.State("advance"):
                m.d.sync += address.eq(address + 1)
                m.next = "next word"

            with m.State("send"):
                m.d.comb += answer.send.eq(1)
                with m.If(answer.sent):
                    m.next = "release"
            with m.State("release"):
                m.d.comb += request.release.eq(1)
                m.next = "idle"
        return m
