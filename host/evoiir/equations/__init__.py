"""Difference equations, linear or not, with unknown coefficients."""
