"""The golden model, the cocotb benches and the simulated board."""
