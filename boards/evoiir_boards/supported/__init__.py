"""Every module here describes one board, in a `Board` named `BOARD`."""
