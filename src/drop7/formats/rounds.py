"""The scripted rounds of drop7-bench: every disc and hidden number is fixed beforehand."""

import json
import math
from dataclasses import dataclass
from typing import Annotated, Final, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from drop7.errors import Drop7Error, truncate_repr
from drop7.formats.json_validation import (
    BenchModel,
    DiscNumber,
    HiddenRow,
    Id,
    parse_document,
    validate_document,
)
from drop7.formats.saved_game import SavedGame, Script
from drop7.game import Game, Rules
from drop7.game.board import SIZE
from drop7.game.modes import MOVES_PER_RISE
from drop7.game.random import generate_mulberry32, to_disc_number
from drop7.game.rules import MAX_MOVES_LIMIT
from drop7.jit import kernel

ROUND_FORMAT: Final = "drop7-scripted-round-v1"
GAUNTLET_SEEDS = {f"gauntlet-{n:02}": 0x5EED0000 + n for n in range(1, 9)}
"""The seed of each of drop7-bench's standard rounds."""

_GAUNTLET_MOVES, _GAUNTLET_ROWS = 2000, 420


@dataclass(frozen=True, slots=True)
class Round:
    """A script with a name. Play stops at game over, or after `maximum_moves`."""

    id: str
    name: str
    generator_seed: str
    maximum_moves: int
    script: Script

    def to_saved_game(self, columns: str = "") -> SavedGame:
        """Return the game that results from playing `columns` on this round."""
        return SavedGame(Rules(cap=self.maximum_moves), self.script, columns)

    def start(self) -> Game:
        return self.to_saved_game().start()


class _RoundFile(BenchModel):
    format: Literal["drop7-scripted-round-v1"]
    id: Id
    name: Annotated[str, Field(min_length=1)]
    generator_seed_hex: str
    maximum_moves: Annotated[int, Field(ge=1, le=MAX_MOVES_LIMIT)]
    discs: Annotated[list[DiscNumber], Field(fail_fast=True)]
    latent_rows: Annotated[list[HiddenRow], Field(fail_fast=True)]


def read_round(text: str) -> Round:
    file = validate_document(_RoundFile, parse_document(text))
    move_count = file.maximum_moves
    row_count = math.ceil(move_count / MOVES_PER_RISE) + 1
    for key, items, minimum in (
        ("discs", file.discs, move_count),
        ("latentRows", file.latent_rows, row_count),
    ):
        if len(items) < minimum:
            raise Drop7Error(
                f"'{key}' has {len(items)} items, but {move_count} moves need {minimum}"
            )
    script = Script.from_iterables(file.discs, file.latent_rows)
    return Round(file.id, file.name, file.generator_seed_hex, move_count, script)


def write_round(round: Round) -> str:
    """Serialize `round` byte for byte as drop7-bench does, which pins rounds by their SHA-256."""
    document = {
        "format": ROUND_FORMAT,
        "id": round.id,
        "name": round.name,
        "generatorSeedHex": round.generator_seed,
        "maximumMoves": round.maximum_moves,
        "discs": round.script.discs,
        "latentRows": round.script.hidden,
    }
    return json.dumps(document, separators=(",", ":"), ensure_ascii=False) + "\n"


def gauntlet(id: str) -> Round:
    """Generate the standard round `id` from its seed.

    >>> gauntlet("gauntlet-01").script.discs[:5]
    (2, 6, 5, 1, 7)
    """
    if id not in GAUNTLET_SEEDS:
        raise Drop7Error(
            f"the standard rounds are gauntlet-01 to gauntlet-08, not {truncate_repr(id)}"
        )
    numbers = np.empty(_GAUNTLET_MOVES + _GAUNTLET_ROWS * SIZE, np.int64)
    _generate_numbers(GAUNTLET_SEEDS[id], numbers)
    discs, hidden = np.split(numbers, [_GAUNTLET_MOVES])
    script = Script.from_iterables(discs.tolist(), hidden.reshape(-1, SIZE).tolist())
    return Round(
        id, id.replace("-", " ").title(), f"{GAUNTLET_SEEDS[id]:#x}", _GAUNTLET_MOVES, script
    )


@kernel
def _generate_numbers(seed: int, numbers: NDArray[np.int64]) -> None:
    for i in range(len(numbers)):
        numbers[i] = to_disc_number(generate_mulberry32(seed, i + 1))
