"""Search for the highest-scoring game when all discs and hidden numbers are known."""

from drop7.solver.solve import Solution, solve_game

__all__ = ["Solution", "solve_game"]
