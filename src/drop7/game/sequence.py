"""The discs and hidden numbers of Sequence mode, which are the same in every game.

Transcribed from the app by Daniel Walton (dwalton76/Drop7-Sequence-Mode, MIT licence). The
transcript stops after level 71, without that level's rising row, so a game ends after move 680
with no rise.
"""

from drop7.game.board import SOLID

_INITIAL_ROW = "6457513"

# One line per level: its discs, then the hidden numbers of the row that rises after it, from left
# to right. `g6` is a gray disc that hides a 6.
_TRANSCRIPT = """\
2 1 1 g6 4 5 g5 g5 g1 6 1 5 7 5 3 6 3 g2 6 g4 2 5 7 1 g2 5 g1 g3 g2 4 | 1363344
5 5 g2 g1 g6 g2 3 2 3 g2 g3 6 2 7 7 6 g3 g2 g6 4 7 4 5 4 3 6 1 g6 1 | 6457334
5 g7 4 6 3 g5 7 4 3 5 2 g6 2 7 2 1 4 7 g4 4 2 7 3 g5 5 5 g1 g7 | 2271715
7 g7 2 g7 2 g3 2 3 g2 2 g6 g5 g4 g6 5 g7 2 6 g7 g7 g5 4 2 g3 7 2 3 | 2371541
g2 1 g3 4 1 g3 g1 1 6 g1 5 7 g5 2 5 5 g6 3 g5 g4 5 7 4 1 g3 5 | 5236271
1 6 4 g7 3 7 3 7 g7 4 g4 1 5 g1 5 1 g4 4 g3 4 7 4 3 1 g4 | 3671373
5 g5 g7 g5 g5 1 3 g6 g2 2 3 7 5 4 5 6 1 6 g7 1 1 g2 7 3 | 1541633
7 2 g2 g7 7 g4 g6 5 7 5 7 g6 7 4 6 5 1 g6 3 4 g7 7 5 | 3731114
2 6 1 3 g7 6 4 7 3 7 g6 5 g5 6 2 4 3 3 g5 7 g4 7 | 2163237
g1 g5 4 g3 6 5 g1 g7 7 1 5 6 1 7 g4 6 3 6 1 1 g1 | 5345453
5 6 4 7 7 4 g4 g2 g5 g3 g4 g4 g4 g3 4 g3 3 g2 1 g4 | 6166733
7 2 7 g5 g3 6 g3 g2 4 6 2 2 5 7 1 7 g5 3 7 | 6425775
1 4 g3 2 2 g7 3 2 4 g2 6 7 1 3 4 6 g2 g4 | 7742511
g3 g2 2 7 g5 5 6 g7 g1 g1 4 g3 4 g3 1 6 g5 | 5133535
2 g2 g5 3 g1 7 2 2 1 1 7 7 g7 1 4 4 | 4745767
1 g1 g4 4 4 4 4 1 4 5 g7 2 2 g4 7 | 1433523
4 5 3 2 g3 7 1 g4 g7 g7 3 g2 6 2 | 1513643
g3 2 2 g5 g6 4 6 2 7 g3 7 6 1 | 1574176
g2 3 5 4 6 g5 g6 1 3 4 1 1 | 7367162
g1 1 3 6 g4 g1 g1 6 7 7 g3 | 3212556
5 3 3 4 6 3 4 g2 1 g1 | 6422552
4 g5 g3 6 6 g5 6 2 4 | 6273732
1 7 7 1 5 g2 2 g7 | 2366461
5 3 2 g3 2 1 2 | 4547562
g1 g5 g6 3 5 g6 | 4466255
2 g7 6 1 g5 | 1335447
g4 4 3 7 1 | 3452233
2 2 7 7 3 | 2514556
6 2 1 g6 7 | 3346124
2 3 g5 1 4 | 2512625
4 7 3 1 1 | 5115423
7 1 g4 4 5 | 7264733
g6 4 g4 3 4 | 6372563
4 6 1 7 g2 | 5416746
5 2 g5 5 1 | 4637335
1 5 g1 6 3 | 4776377
6 7 3 7 4 | 1511655
5 2 2 g4 7 | 2264212
4 4 4 4 g5 | 1654125
6 5 3 4 g6 | 1122611
g1 6 6 g7 2 | 7437332
g7 6 1 3 g4 | 2626524
2 7 g7 g4 6 | 6463443
5 3 6 g3 g5 | 7234546
1 4 4 7 2 | 2317376
6 g5 7 2 2 | 3775211
4 1 g7 g3 7 | 7456336
6 5 g4 2 1 | 2251577
5 5 3 6 g2 | 5617274
3 g6 5 2 3 | 2473267
6 4 1 g7 7 | 5357546
g2 1 7 7 g4 | 4266157
4 3 1 1 g4 | 1163162
g3 g7 3 g1 5 | 4264716
6 2 g4 1 g6 | 1341323
g7 7 g1 g4 7 | 6477654
7 3 g1 1 1 | 4567673
1 3 6 g7 2 | 5247536
4 7 7 4 g1 | 4526515
g2 g3 g7 7 5 | 1635473
2 3 g7 1 7 | 1752565
5 2 g4 4 4 | 7614345
7 1 2 5 g2 | 3276157
g4 4 6 g4 4 | 6675422
g2 5 7 1 3 | 3633247
3 g3 4 5 g2 | 4275462
3 1 4 5 1 | 4355333
1 g3 1 g7 g5 | 2731452
3 g6 g4 3 3 | 2313333
5 2 g4 7 3 | 4755567
1 g7 g4 1 6
"""

_LEVELS = [line.partition(" | ") for line in _TRANSCRIPT.splitlines()]
_TOKENS = [token for discs, _, _ in _LEVELS for token in discs.split()]

SEQUENCE_NUMBERS = tuple(int(token[-1]) for token in _TOKENS)
"""The number of each move's disc, whether it is visible or hidden."""

SEQUENCE_DISCS = tuple(SOLID if token[0] == "g" else int(token) for token in _TOKENS)
"""Each move's disc as the player sees it: a number from 1 to 7, or `SOLID`."""

SEQUENCE_ROWS = tuple(
    tuple(map(int, row)) for row in [_INITIAL_ROW, *(row for _, _, row in _LEVELS if row)]
)
"""The hidden numbers of the initial row, at index 0, and of the row of each rise."""
