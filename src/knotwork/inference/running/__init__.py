"""Run a plan's tape on rows of evidence. Importing this imports Numba."""

from ._executing import Answering, Drawn, Solution, draw, load_solver, solve

__all__ = ["Answering", "Drawn", "Solution", "draw", "load_solver", "solve"]
