"""From the UART pins to a bus of words."""
