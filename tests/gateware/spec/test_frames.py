import zlib

from hypothesis import given
from hypothesis import strategies as st

from evoiir_gateware.spec.frames import CRC_BYTES, HEADER, MAX_FRAME_BYTES, Header, decode_frame, encode_frame

LONGEST = MAX_FRAME_BYTES - CRC_BYTES
contents = st.lists(st.sampled_from([0, 0, 1, 255]) | st.integers(0, 255), min_size=HEADER.size, max_size=LONGEST).map(
    bytes
)


def test_a_frame_written_out_by_hand():
    content = HEADER.pack(*Header(operation=1, session=0x1234, sequence=7, region=1, address=0, words=2))
    assert content.hex(" ") == "01 34 12 07 01 00 00 02"
    crc = zlib.crc32(content).to_bytes(4, "little")
    assert encode_frame(content) == bytes.fromhex("00 06 01 34 12 07 01 01 06 02") + crc + b"\0"


@given(contents)
def test_a_frame_comes_back_and_has_zeros_only_at_its_ends(content):
    first, encoded, last = encode_frame(content).split(b"\0")
    assert first == last == b"" and decode_frame(encoded) == content


@given(contents.map(lambda content: content[:20]))
def test_every_flipped_bit_and_lost_or_doubled_byte_is_noticed(content):
    encoded = encode_frame(content)[1:-1]
    for at, byte in enumerate(encoded):
        for middle in [b"", bytes([byte, byte]), *(bytes([byte ^ 1 << bit]) for bit in range(8))]:
            assert decode_frame(encoded[:at] + middle + encoded[at + 1 :]) is None


@given(st.binary(max_size=300))
def test_junk_is_no_frame(junk):
    assert decode_frame(junk) is None


def test_lengths_at_and_past_the_limits():
    for length, whole in [
        (0, False),
        (HEADER.size - 1, False),
        (HEADER.size, True),
        (LONGEST, True),
        (LONGEST + 1, False),
    ]:
        assert (decode_frame(encode_frame(b"\1" * length)[1:-1]) is not None) == whole
