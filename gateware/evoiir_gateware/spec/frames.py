"""Frames on the serial line.

A frame is a header, words of data (low byte first) and their CRC-32, COBS-encoded, between two zero bytes. The host
asks and the board answers, one frame at a time. A damaged frame gets no answer, so the host asks again; a write that
repeats the last sequence number is acknowledged but not carried out twice.

An answer repeats the request's header, with `ANSWER` added to the operation and with the session that owns the board
(0 after a reset). Only the owner's writes are carried out, so a reset or a second host cannot go unnoticed.
"""

import struct
import zlib
from enum import IntEnum
from typing import NamedTuple

HEADER = struct.Struct("<BHBBHB")
CRC_BYTES = 4
MAX_FRAME_BYTES = 252  # before encoding; short enough that COBS never needs its code for 254 non-zero bytes
MAX_DATA_BYTES = MAX_FRAME_BYTES - HEADER.size - CRC_BYTES
ANSWER = 0x80


class Operation(IntEnum):
    READ = 1
    WRITE = 2
    CLAIM = 3  # makes the sender's session the owner


class Header(NamedTuple):
    operation: int
    session: int
    sequence: int
    region: int = 0
    address: int = 0
    words: int = 0


def encode_frame(content: bytes) -> bytes:
    runs = (content + zlib.crc32(content).to_bytes(CRC_BYTES, "little")).split(b"\0")
    return b"\0" + b"".join(bytes([len(run) + 1]) + run for run in runs) + b"\0"


def decode_frame(encoded: bytes) -> bytes | None:
    """The content of what came between two zero bytes, or None if it is damaged."""
    runs, position = [], 0
    while position < len(encoded) and encoded[position]:
        runs.append(encoded[position + 1 : position + encoded[position]])
        position += encoded[position]
    frame = b"\0".join(runs)
    content, crc = frame[:-CRC_BYTES], int.from_bytes(frame[-CRC_BYTES:], "little")
    whole = position == len(encoded) and HEADER.size + CRC_BYTES <= len(frame) <= MAX_FRAME_BYTES
    return content if whole and crc == zlib.crc32(content) else None
