"""A complete D7P player, which drops each disc in the lowest column."""

import sys

for line in sys.stdin:
    match line.split():
        case ["d7p"]:
            print("id name lowest-column\nid public-information true\nd7pok", flush=True)
        case ["isready"]:
            print("readyok", flush=True)
        case ["position", "board", board, "next", disc, "rise", rise]:
            best = max(range(7), key=lambda column: board[column::7].count("0"))
        case ["go"]:
            print("bestmove", best, flush=True)
        case ["quit"]:
            break
