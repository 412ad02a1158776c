"""Stochastic learning automata (thesis, chapters 3 and 4). An action is the centre of one cell of the box."""
