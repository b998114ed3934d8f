"""The replays of drop7-bench: a policy's game on a scripted round, frame by frame."""

import hashlib
import json
import re
from typing import Annotated

from pydantic import Field

from drop7.errors import Drop7Error, truncate_repr
from drop7.formats.json_validation import (
    BenchModel,
    Column,
    DiscNumber,
    Document,
    Id,
    validate_document,
)
from drop7.formats.reveal_inference import ObservedMove, infer_script
from drop7.formats.rounds import GAUNTLET_SEEDS, Round, gauntlet
from drop7.formats.saved_game import SavedGame, play_columns
from drop7.game import STANDARD_RULES, Game, Move, Rules
from drop7.game.rules import MAX_MOVES_LIMIT

_Count = Annotated[int, Field(ge=0, lt=2**53)]


class _Frame(BenchModel):
    column: Column
    score: _Count
    board: Annotated[str, Field(pattern="^[0-9]{49}$")]
    disc: DiscNumber | None = None
    chain_depth: _Count | None = None


class _ReplayFile(BenchModel):
    policy_id: Id
    round_id: Id
    score: int
    moves: int
    censored: bool
    illegal_moves: _Count
    checksum: str
    frames: Annotated[list[_Frame], Field(min_length=1, max_length=MAX_MOVES_LIMIT, fail_fast=True)]


def make_policy_id(name: str) -> str:
    """Convert `name` to a valid id.

    >>> make_policy_id("fair:depth=3")
    'fair-depth-3'
    """
    return re.sub("[^a-z0-9]+", "-", name.lower())[:100].strip("-") or "policy"


def to_replay(round: Round, columns: str, policy: str, illegal_moves: int = 0) -> Document:
    """Return the replay of a finished game on `round` by the policy named `policy`."""
    game = round.start()
    frames = [_build_frame(game, move) for move in play_columns(game, columns)]
    if not game.over:
        raise Drop7Error(f"a replay must reach the end of its round; this stops at {len(columns)}")
    return {
        "policyId": make_policy_id(policy),
        "roundId": round.id,
        **_compute_totals(game, frames),
        "illegalMoves": illegal_moves,
        "frames": frames,
    }


def write_replay(replay: Document) -> str:
    """Serialize the result of `to_replay`."""
    return json.dumps(replay, indent=2) + "\n"


def from_replay(document: Document, round: Round | None = None) -> SavedGame:
    """Return the game in a replay, whose every value must match the result of playing its columns.

    Without a `round`, a gauntlet round is generated from its seed, and any other is inferred
    from the frames.
    """
    file = validate_document(_ReplayFile, document)
    columns = "".join(str(frame.column) for frame in file.frames)
    if round and round.id != file.round_id:
        raise Drop7Error(
            f"'roundId' is {truncate_repr(file.round_id)}, but the round is "
            f"{truncate_repr(round.id)}"
        )
    if round or file.round_id in GAUNTLET_SEEDS:
        saved_game = (round or gauntlet(file.round_id)).to_saved_game(columns)
    else:
        rules = Rules(cap=max(len(columns), STANDARD_RULES.cap))
        saved_game = SavedGame(
            rules,
            infer_script(_extract_observations(file.frames), rules.to_kernel_rules()),
            columns,
        )

    game, frames = saved_game.start(), []
    for move, file_frame in zip(play_columns(game, columns), document["frames"], strict=True):
        frames.append(_build_frame(game, move))
        _check_values(file_frame, frames[-1], f"move {game.moves}: ")
    if not game.over or (game.end == "cap" and not file.censored):
        raise Drop7Error(f"move {game.moves}: 'frames' ends here, but the game is not over")
    _check_values(document, _compute_totals(game, frames), "")
    return saved_game


def compute_checksum(saved: SavedGame) -> str:
    """Return drop7-bench's game identifier: a hash of each move's column, points and board."""
    game = saved.start()
    return _hash_frames([_build_frame(game, move) for move in play_columns(game, saved.columns)])


def _hash_frames(frames: list[Document]) -> str:
    moves = "|".join("{column}:{scoreDelta}:{board}".format_map(frame) for frame in frames)
    return hashlib.sha256(moves.encode()).hexdigest()[:16]


def _build_frame(game: Game, move: Move) -> Document:
    """Return the frame of the move that `game` has just played."""
    frame = {
        "move": game.moves,
        "disc": move.disc,
        "column": move.column,
        "scoreDelta": move.points,
        "score": game.score,
        "placedBoard": move.landed_board,
        "board": move.board,
        "nextDisc": game.next_disc,
        "movesRemaining": game.moves_to_rise,
        "chainDepth": len(move.waves),
        "cleared": move.clears,
        "revealed": move.reveals,
        "levelAdvanced": move.rose,
    }
    if game.end == "cap":  # null would mean that the game was lost
        del frame["nextDisc"]
    return frame


def _compute_totals(game: Game, frames: list[Document]) -> Document:
    return {
        "score": game.score,
        "moves": game.moves,
        "censored": game.end == "cap",
        "checksum": _hash_frames(frames),
        "maxChain": max((frame["chainDepth"] for frame in frames), default=0),
        "discsCleared": sum(frame["cleared"] for frame in frames),
        "coveredRevealed": sum(frame["revealed"] for frame in frames),
    }


def _check_values(actual: Document, expected: Document, prefix: str) -> None:
    for key, value in expected.items():
        if actual.get(key, value) != value:
            raise Drop7Error(
                f"{prefix}'{key}' is {truncate_repr(actual[key])}, but the game gives {value!r}"
            )


def _extract_observations(frames: list[_Frame]) -> list[ObservedMove]:
    observations, score = [], 0
    for number, frame in enumerate(frames, 1):
        if frame.disc is None:
            raise Drop7Error(f"move {number}: 'disc' is missing, so the round's file is needed")
        waves = -1 if frame.chain_depth is None else frame.chain_depth
        observations.append(
            ObservedMove(frame.disc, frame.column, frame.board, frame.score - score, waves)
        )
        score = frame.score
    return observations
