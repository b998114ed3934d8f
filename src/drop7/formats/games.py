"""The drop7 game file, and the reader of every format that holds a game."""

import json
import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from drop7.errors import Drop7Error, truncate_repr
from drop7.formats.json_validation import Document, parse_document, validate_document
from drop7.formats.records import RECORD_FORMAT, from_record
from drop7.formats.replays import from_replay
from drop7.formats.rounds import ROUND_FORMAT, Round
from drop7.formats.saved_game import SavedGame, Script
from drop7.game import RULES_VERSION, Rules
from drop7.game.modes import HARDCORE
from drop7.game.rules import MAX_MOVES_LIMIT, ROW_OPENING

__all__ = ["GAME_FORMAT", "SavedGame", "Script", "read_game", "write_game"]

GAME_FORMAT = "drop7-game-v1"
VARIANT_GAME_FORMAT = "drop7-game-v2"
"""The format of a game with a mode or an option, whose keys a reader of version 1 would ignore."""


class _StrictModel(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _RulesModel(_StrictModel):
    version: int
    rise_bonus: int
    cap: int


class _VariantRulesModel(_RulesModel):
    model_config = ConfigDict(extra="forbid")  # an unknown rule would change the game

    mode: str = HARDCORE
    gray_share: float | None = None
    min_level_length: int | None = None
    opening: str = ROW_OPENING
    paid_last_rise: bool = False


_VARIANT_KEYS = _VariantRulesModel.model_fields.keys() - _RulesModel.model_fields.keys()


class _ScriptModel(_StrictModel):
    discs: Annotated[str, Field(pattern="^(g?[1-7])+$", max_length=2 * MAX_MOVES_LIMIT)]
    hidden: Annotated[
        list[Annotated[str, Field(pattern="^[1-7]{7}$")]],
        Field(min_length=1, max_length=MAX_MOVES_LIMIT, fail_fast=True),
    ]


class _GameFile(_StrictModel):
    rules: _RulesModel
    seed: int | None = None
    script: _ScriptModel | None = None
    columns: Annotated[str, Field(max_length=MAX_MOVES_LIMIT)]


class _VariantGameFile(_GameFile):
    rules: _VariantRulesModel


def read_game(text: str, round: Round | None = None) -> SavedGame:
    """Parse a game file, a recorded game or a replay, and verify the game by playing it.

    A replay is also checked against `round`, if that is given. Errors name the move or the key.

    >>> read_game(write_game(SavedGame(Rules(), 7, "3324"))).columns
    '3324'
    """
    document = parse_document(text)
    format = document.get("format")
    if format is None and document.keys() & {"frames", "policyId", "roundId"}:
        return from_replay(document, round)
    if round:
        raise Drop7Error("only a replay is checked against a round, and this file is not one")
    if format in (GAME_FORMAT, VARIANT_GAME_FORMAT):
        return _from_game_file(document)
    if format == RECORD_FORMAT:
        return from_record(document)
    if format == ROUND_FORMAT:
        raise Drop7Error(
            "'format' says that this is a round, which has no moves until it is played"
        )
    if str(format).startswith("drop7-game-v"):
        raise Drop7Error(f"'format' is {truncate_repr(format)}, which needs a newer drop7")
    raise Drop7Error(
        f"'format' is {'missing' if format is None else truncate_repr(format)}: expected a "
        f"game file ({GAME_FORMAT}), a recorded game ({RECORD_FORMAT}), or a replay, which has "
        "'frames'"
    )


def write_game(saved: SavedGame) -> str:
    """Serialize as a game file, which holds any game, finished or not."""
    rules, chance = saved.rules, saved.chance
    document: Document = {
        "format": VARIANT_GAME_FORMAT if rules.variant else GAME_FORMAT,
        "rules": {"version": RULES_VERSION, **rules.to_dict()},
    }
    saved.replay()  # never write what could not be read back
    if isinstance(chance, Script):
        discs, hidden = chance.discs[:MAX_MOVES_LIMIT], chance.hidden[:MAX_MOVES_LIMIT]
        document["script"] = {
            "discs": _join_digits(discs),
            "hidden": list(map(_join_digits, hidden)),
        }
    else:
        document["seed"] = int(chance)
    return json.dumps(document | {"columns": saved.columns}, indent=2) + "\n"


def _join_digits(numbers: tuple[int, ...]) -> str:
    """Join `numbers`, writing a gray that hides n, which is -n in a script, as "gn"."""
    return "".join(map(str, numbers)).replace("-", "g")


def _from_game_file(document: Document) -> SavedGame:
    is_variant = document["format"] == VARIANT_GAME_FORMAT
    file = validate_document(_VariantGameFile if is_variant else _GameFile, document)
    if not is_variant and (keys := document["rules"].keys() & _VARIANT_KEYS):
        raise Drop7Error(f"'rules.{min(keys)}' needs the 'format' {VARIANT_GAME_FORMAT!r}")
    if file.rules.version != RULES_VERSION:
        raise Drop7Error(
            f"'rules.version' is {truncate_repr(file.rules.version)}; this drop7 plays "
            f"{RULES_VERSION}"
        )
    chance: int | Script
    if file.script is None and file.seed is not None:
        chance = file.seed
    elif file.script is not None and file.seed is None:
        rows = (map(int, row) for row in file.script.hidden)
        discs = re.findall("-?[1-7]", file.script.discs.replace("g", "-"))
        chance = Script.from_iterables(map(int, discs), rows)
    else:
        raise Drop7Error("a game file needs exactly one of 'seed' and 'script'")
    saved_game = SavedGame(
        Rules(**file.rules.model_dump(exclude={"version"})), chance, file.columns
    )
    saved_game.replay()
    return saved_game
