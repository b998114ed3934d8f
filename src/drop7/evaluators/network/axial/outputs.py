"""The layout and units of the network's outputs for one board."""

from drop7.game.board import SIZE

# The index of the first output of each group.
POINTS = 0  # for each next disc, the expected points to the end of the game
CHAIN_POINTS = SIZE  # the part of them that is not rise bonus
ERROR_SCALE = 2 * SIZE  # the standard deviation of the error of POINTS
POLICY = 2 * SIZE + 1  # [column][disc], the logit that the column is best for the disc
OUTPUT_COUNT = POLICY + SIZE * SIZE

# Each of the first POLICY outputs is its range times the logistic function of a logit.
OUTPUT_RANGES = (1_250_000.0,) * SIZE + (250_000.0,) * SIZE + (100_000.0,)
TRAINING_RISE_BONUS = 17_000
POLICY_TEMPERATURE = 1_700.0  # the points that one unit of a policy logit stands for
