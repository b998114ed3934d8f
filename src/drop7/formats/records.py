"""The recorded games of drop7-bench: a finished game with its discs and hidden numbers."""

import json
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from drop7.errors import Drop7Error
from drop7.formats.json_validation import (
    BenchModel,
    Column,
    DiscNumber,
    Document,
    HiddenRow,
    validate_document,
)
from drop7.formats.saved_game import SavedGame, Script, play_columns
from drop7.game import STANDARD_RULES, Rules
from drop7.game.board import SIZE, SOLID
from drop7.game.modes import HARDCORE, compute_level_length

RECORD_FORMAT = "drop7-recorded-game-v2"
MAX_RECORD_MOVES = 20_000

_HARDCORE, _CLASSIC = "drop7-hardcore-5-v1", "drop7-classic-decreasing-v1"
RULESETS = {_HARDCORE: STANDARD_RULES, _CLASSIC: Rules(mode="classic", min_level_length=1)}
"""The rules of each of drop7-bench's rule sets."""

_PER_MOVE_FIELD = Field(min_length=1, max_length=MAX_RECORD_MOVES, fail_fast=True)


class _RecordFile(BenchModel):
    ruleset: Literal["drop7-hardcore-5-v1", "drop7-classic-decreasing-v1"]
    columns: Annotated[list[Column], _PER_MOVE_FIELD]
    discs: Annotated[list[DiscNumber], _PER_MOVE_FIELD]
    drop_latent_values: Annotated[list[DiscNumber | None], _PER_MOVE_FIELD]
    covered_rows: Annotated[list[HiddenRow], _PER_MOVE_FIELD]


class _ClassicRecordFile(_RecordFile):
    discs: Annotated[list[Annotated[int, Field(ge=1, le=SOLID)]], _PER_MOVE_FIELD]


def from_record(document: Document) -> SavedGame:
    """Return the game in a record, which must replay to its end and use all its rows."""
    is_classic = document.get("ruleset") == _CLASSIC
    file = validate_document(_ClassicRecordFile if is_classic else _RecordFile, document)
    move_count = len(file.columns)
    for key, items in ("discs", file.discs), ("dropLatentValues", file.drop_latent_values):
        if len(items) != move_count:
            raise Drop7Error(f"'{key}' has {len(items)} items, but 'columns' has {move_count}")
    discs: list[int] = []
    for disc, number in zip(file.discs, file.drop_latent_values, strict=True):
        if (disc == SOLID) != (number is not None):
            expected = "a number from 1 to 7" if disc == SOLID else "null"
            raise Drop7Error(
                f"move {len(discs) + 1}: 'dropLatentValues' should be {expected} for the disc "
                f"{disc}, not {json.dumps(number)}"
            )
        discs.append(disc if number is None else -number)

    rules = replace(RULESETS[file.ruleset], cap=max(move_count, STANDARD_RULES.cap))
    columns = "".join(map(str, file.columns))
    padding_row = [1] * SIZE  # so that a missing row is reported below, under its key
    game = SavedGame(rules, Script.from_iterables(discs, [*file.covered_rows, padding_row])).start()
    row_count = 1
    for move in play_columns(game, columns):
        row_count += move.rose
        if row_count > len(file.covered_rows):
            raise Drop7Error(f"move {game.moves}: 'coveredRows' has no row for this rise")
    if game.end == "cap":
        raise Drop7Error(f"move {move_count}: 'columns' ends here, but the game is not over")
    if row_count < len(file.covered_rows):
        raise Drop7Error(
            f"'coveredRows' has {len(file.covered_rows)} rows; the game used {row_count}"
        )
    return SavedGame(rules, Script.from_iterables(discs, file.covered_rows), columns)


def write_record(saved: SavedGame) -> str:
    """Serialize a finished game that one of `RULESETS` replays exactly as a recorded game."""
    rules = saved.rules
    ruleset = _HARDCORE if rules.mode == HARDCORE else _CLASSIC
    expected_rules = RULESETS[ruleset]
    if rules.rise_bonus != expected_rules.rise_bonus:
        raise Drop7Error(
            f"a recorded game has a rise bonus of {expected_rules.rise_bonus:,}, "
            f"but this one has {rules.rise_bonus:,}"
        )
    if rules.paid_last_rise:
        raise Drop7Error("a recorded game cannot hold the option paid_last_rise")
    if len(saved.columns) > MAX_RECORD_MOVES:
        raise Drop7Error(f"a recorded game holds at most {MAX_RECORD_MOVES:,} moves")
    game = saved.replay()
    if game.end in (None, "cap"):
        raise Drop7Error(
            "a recorded game must be played to its end, but this one is alive "
            f"after {len(saved.columns)} moves"
        )
    length = compute_level_length(rules.to_kernel_rules(), game.level)
    if length != compute_level_length(expected_rules.to_kernel_rules(), game.level):
        raise Drop7Error(
            f"the game reaches level {game.level}, whose length of {length} moves differs in "
            f"{ruleset}: only a game with min_level_length=1 can be recorded this far"
        )
    script = saved.to_script()
    document = {
        "format": RECORD_FORMAT,
        "ruleset": ruleset,
        "columns": list(map(int, saved.columns)),
        "discs": [SOLID if disc < 0 else disc for disc in script.discs],
        "dropLatentValues": [-disc if disc < 0 else None for disc in script.discs],
        "coveredRows": script.hidden,
    }
    return json.dumps(document, separators=(",", ":")) + "\n"
