"""Amaranth components, and the spec that gateware, golden model and host derive from."""
