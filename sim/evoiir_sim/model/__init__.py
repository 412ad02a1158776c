"""The numba golden model: what the gateware computes, to the bit."""
