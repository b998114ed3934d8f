"""Default values of the Python API and the command line. No imports, so `--help` stays fast."""

GAME_COUNT = 100
GAME_COUNT_WITH_MARGIN = 10_000
ERROR_RATE = 0.05
SEED = 1
RISE_BONUS = 17_000
MAX_MOVES = 2_000
POLICY = "champion"
"""The policy that analyses a position."""
DEFAULT_WEIGHTS = "shipped"
"""The value of `weights` that selects the bundled file."""

# The published training configuration of the clone.
CLONE_SEED, CLONE_GAME_COUNT = 0x3D9C0000, 16
CLONE_TEST_SEED, CLONE_TEST_GAME_COUNT = 0x3D9D0000, 8
CLONE_RISE_BONUS, CLONE_MAX_MOVES = 7_000, 160
CLONE_WIDTH, CLONE_EPOCHS = 24, 260
