"""The simulated board: the real RTL, compiled, behind a serial port."""
