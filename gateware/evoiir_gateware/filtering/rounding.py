"""The rounding point of `NumberFormat`."""

from amaranth import Cat, Mux, Value


def fits(value: Value, bits: int) -> Value:
    """A signed value fits a signed word of `bits`."""
    top = value[bits - 1 :]
    return top.all() | ~top.any()


def saturate(value: Value, bits: int) -> Value:
    limit = Cat((~value[-1]).replicate(bits - 1), value[-1])
    return Mux(fits(value, bits), value[:bits], limit).as_signed()


def split_total(total: Value, fraction_bits: int) -> tuple[Value, Value]:
    """A section's output before saturation, and the remainder that it carries into the next sample."""
    return total[fraction_bits:].as_signed(), total[:fraction_bits]
