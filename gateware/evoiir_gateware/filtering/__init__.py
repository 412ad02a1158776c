"""Fixed-point parallel second-order sections, and the lanes that score candidates with them."""
