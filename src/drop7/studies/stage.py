"""A stage of an experiment: its seeds and its gate."""

from dataclasses import dataclass
from typing import Any

from drop7.arena.runner import MAX_GAMES
from drop7.display.tables import format_count
from drop7.errors import check_int_range
from drop7.game import check_seeds
from drop7.game.seeds import MAX_SEED
from drop7.studies.gates import Gate


@dataclass(frozen=True)
class Stage:
    """`games` games from `seed`. A candidate must pass `gate` to advance to the next stage.

    With `keep`, it must also rank in the top `keep` by mean score, luck-adjusted if available.
    """

    name: str
    seed: int
    games: int
    gate: Gate
    keep: int | None = None

    def __post_init__(self) -> None:
        check_int_range(f"the seed of the stage {self.name}", self.seed, 0, MAX_SEED)
        check_int_range(f"the games of the stage {self.name}", self.games, 1, MAX_GAMES)
        if self.keep is not None:
            check_int_range(f"keep, in the stage {self.name},", self.keep, 1, MAX_GAMES)
        check_seeds(self.seeds)

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.games)

    def to_dict(self) -> dict[str, Any]:
        return {"stage": self.name, "seed": self.seed, "games": self.games}

    def __str__(self) -> str:
        return f"{self.name} ({format_count(self.games, 'game')} from seed {self.seed:#x})"
