"""Keep the board low and open the grays: drop7 run fair:depth=2,evaluator=own_evaluator.py"""

SOLID, CRACKED = 8, 9


def evaluate(board, tall=60.0):
    value = -900.0 * board.how_many(SOLID) - 500.0 * board.how_many(CRACKED)
    for column in range(7):
        value -= tall * board.height(column) ** 2
    return value
