"""Game state and animation steps, as the page renders them."""

import secrets
from collections import deque
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from random import Random

from drop7.errors import Drop7Error
from drop7.formats.games import SavedGame, read_game, write_game
from drop7.formats.saved_game import Script
from drop7.game import STANDARD_RULES, Game, Move
from drop7.game.board import SIZE
from drop7.game.modes import MOVES_PER_RISE
from drop7.game.move import BOARD_CLEAR_BONUS
from drop7.web.schemas import AnimationStep, GameRequest, GameView, MoveRequest, MoveView

_RANDOM_SEED_LIMIT = 1_000_000  # six digits are easy to share

# The next request usually contains a file from a recent response, which then needs no replay.
_game_cache: deque[tuple[str, SavedGame, Game]] = deque(maxlen=8)


def create_game(seed: int | None) -> GameView:
    """Start a game under the standard rules, on a random seed if `seed` is None."""
    if seed is None:
        seed = secrets.randbelow(_RANDOM_SEED_LIMIT)
    saved_game = SavedGame(STANDARD_RULES, seed)
    return make_game_view(saved_game, saved_game.start())


def load_game(request: GameRequest) -> tuple[SavedGame, Game]:
    """Parse `request.file`, truncate it to `request.moves` moves if given, and replay it."""
    for file_text, saved_game, game in _game_cache.copy():
        if file_text == request.file and request.moves is None:
            return saved_game, copy(game)
    saved_game = read_game(request.file)
    if saved_game.rules.mode != "hardcore":
        raise Drop7Error(f"the page plays only mode 'hardcore', not {saved_game.rules.mode!r}")
    move_count = len(saved_game.columns)
    if (request.moves or 0) > move_count:
        raise Drop7Error(f"'moves' is {request.moves}, but the game has only {move_count} moves")
    saved_game = _extend_script(replace(saved_game, columns=saved_game.columns[: request.moves]))
    return saved_game, saved_game.replay()


def _extend_script(saved_game: SavedGame) -> SavedGame:
    """Pad a script deterministically to its move cap, so that any continuation can be played."""
    if not isinstance(saved_game.chance, Script):
        return saved_game
    (discs, hidden_rows), max_moves = saved_game.chance, saved_game.rules.cap
    sample_discs = partial(Random(bytes(discs)).choices, range(1, SIZE + 1))
    row_count = max_moves // MOVES_PER_RISE + 1
    extra_rows = [sample_discs(k=SIZE) for _ in range(len(hidden_rows), row_count)]
    extra_discs = sample_discs(k=max_moves - len(discs))
    script = Script.from_iterables([*discs, *extra_discs], [*hidden_rows, *extra_rows])
    return replace(saved_game, chance=script)


def play_move(request: MoveRequest) -> MoveView:
    saved_game, game = load_game(request)
    move = game.play(request.column)
    return MoveView(
        steps=list(generate_animation_steps(move, saved_game.rules.rise_bonus)),
        game=make_game_view(replace(saved_game, columns=game.columns), game),
    )


def make_game_view(saved_game: SavedGame, game: Game) -> GameView:
    """Build the response for `game`, the replay of `saved_game`, and cache both."""
    file_text = write_game(saved_game)
    _game_cache.append((file_text, saved_game, game))
    position = None if game.over else game.position
    return GameView(
        file=file_text,
        seed=saved_game.seed,
        board=game.board,
        disc=game.next_disc,
        moves_to_rise=game.moves_to_rise,
        position=position.notation if position else None,
        legal_columns=position.legal_columns if position else (),
        score=game.score,
        moves=game.moves,
        level=1 + game.moves // MOVES_PER_RISE - (game.end == "blocked_rise"),
        end=game.end,
    )


def generate_animation_steps(move: Move, rise_bonus: int) -> Iterator[AnimationStep]:
    yield AnimationStep(kind="drop", board=move.landed_board, column=move.column)
    yield from _generate_wave_steps(move, after_rise=False)
    if move.risen_board:
        yield AnimationStep(kind="rise", board=move.risen_board, points=rise_bonus)
        yield from _generate_wave_steps(move, after_rise=True)


def _generate_wave_steps(move: Move, after_rise: bool) -> Iterator[AnimationStep]:
    for chain, wave in enumerate(move.waves, 1):
        if wave.after_rise == after_rise:
            board = wave.after
            yield AnimationStep(
                kind="wave", board=board, points=wave.points, chain=chain, cleared=wave.cleared
            )
            if not board.strip("0"):
                yield AnimationStep(kind="clear", board=board, points=BOARD_CLEAR_BONUS)
