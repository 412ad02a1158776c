"""Frames in and out, as `evoiir_gateware.spec.frames` defines them."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from evoiir_gateware.link.crc import ByteCrc
from evoiir_gateware.pipeline import data_register, two_port_memory
from evoiir_gateware.spec.frames import CRC_BYTES, HEADER, MAX_FRAME_BYTES


class FrameReceiver(wiring.Component):
    """Decodes a frame into memory, and is `full` once it has proved whole, until `release`.

    `byte` is the frame's byte at `read_at`, a cycle later. Bytes must come at least 12 cycles apart; those that come
    while it is full are lost. Whatever came before, a zero byte makes it ready for a frame.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "bytes": In(stream.Signature(8, always_ready=True)),
                "full": Out(1),
                "release": In(1),
                "read_at": In(8),
                "byte": Out(8),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = ByteCrc()
        writing, reading = two_port_memory(m, "frame", 8, 256)
        m.d.comb += [reading.addr.eq(self.read_at), self.byte.eq(reading.data)]

        byte = self.bytes.payload
        length = Signal(8)
        started = Signal()
        too_long = Signal()
        run = Signal(8, init=1)  # bytes up to and including the next COBS code
        at_code = run == 1
        m.d.comb += [writing.addr.eq(length), writing.data.eq(Mux(at_code, 0, byte))]
        m.d.comb += [crc.byte.eq(writing.data), crc.add.eq(writing.en)]
        whole = Signal()
        m.d.sync += whole.eq(crc.matches & at_code & ~too_long & (length >= HEADER.size + CRC_BYTES))

        with m.If(self.bytes.valid & (byte == 0)):
            m.d.comb += crc.clear.eq(1)
            m.d.sync += [length.eq(0), started.eq(0), too_long.eq(0), run.eq(1), self.full.eq(self.full | whole)]
        with m.Elif(self.bytes.valid & ~self.full):
            m.d.comb += writing.en.eq(started)  # each code but the first stands for a zero
            m.d.sync += [length.eq(length + started), started.eq(1), run.eq(Mux(at_code, byte, run - 1))]
            m.d.sync += too_long.eq(too_long | (length == MAX_FRAME_BYTES))
        with m.If(self.release):
            m.d.sync += self.full.eq(0)
        return m


class FrameTransmitter(wiring.Component):
    """Gathers `content`, and on `send` adds the CRC and sends the frame. `send` is held until `sent`.

    COBS puts each run's length before the run, so the frame is encoded in memory first.
    """

    def __init__(self) -> None:
        super().__init__(
            {"content": In(stream.Signature(8)), "send": In(1), "sent": Out(1), "bytes": Out(stream.Signature(8))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = ByteCrc()
        writing, reading = two_port_memory(m, "frame", 8, 256)
        position, code_at, run = (data_register(8, name) for name in ("position", "code_at", "run"))
        byte, trailer = data_register(8, "byte"), data_register(range(CRC_BYTES + 2), "trailer")
        m.d.comb += [crc.byte.eq(self.content.payload), reading.addr.eq(code_at)]

        with m.FSM():
            with m.State("clear"):
                m.d.comb += crc.clear.eq(1)
                m.d.sync += [position.eq(1), code_at.eq(0), run.eq(1), trailer.eq(0)]
                m.next = "gather"
            with m.State("gather"), m.If(crc.idle):
                m.d.comb += self.content.ready.eq(1)
                with m.If(self.content.valid):
                    m.d.comb += crc.add.eq(1)
                    m.d.sync += byte.eq(self.content.payload)
                    m.next = "encode"
                with m.Elif(self.send):
                    # A zero after the CRC closes the last run.
                    m.d.sync += [byte.eq(crc.value.word_select(trailer, 8)), trailer.eq(trailer + 1)]
                    m.next = "encode"
            with m.State("encode"):
                m.d.comb += [writing.en.eq(1), writing.addr.eq(position), writing.data.eq(byte)]
                m.d.sync += run.eq(run + 1)
                with m.If(byte == 0):
                    m.d.comb += [writing.addr.eq(code_at), writing.data.eq(run)]
                    m.d.sync += [code_at.eq(position), run.eq(1)]
                with m.If(trailer == CRC_BYTES + 1):
                    m.d.sync += code_at.eq(0)
                    m.next = "open"
                with m.Else():
                    m.d.sync += position.eq(position + 1)
                    m.next = "gather"
            with m.State("open"):
                m.d.comb += self.bytes.valid.eq(1)
                with m.If(self.bytes.ready):
                    m.next = "fetch"
            with m.State("fetch"):
                m.next = "transmit"
            with m.State("transmit"):
                finished = code_at == position
                m.d.comb += [self.bytes.valid.eq(1), self.bytes.payload.eq(Mux(finished, 0, reading.data))]
                with m.If(self.bytes.ready):
                    m.d.sync += code_at.eq(code_at + 1)
                    m.next = "fetch"
                    with m.If(finished):
                        m.d.comb += self.sent.eq(1)
                        m.next = "clear"
        return m
