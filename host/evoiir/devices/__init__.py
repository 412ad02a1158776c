"""The things that can run a search: the golden model, the simulated board and real boards."""
