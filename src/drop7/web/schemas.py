"""Request and response models of the HTTP API. Columns count from 0.

The API is stateless: the page holds each game as the text of its file, so it survives a restart.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from drop7.analysis.review import Mark
from drop7.game.notation_lexer import MAX_LINE_LENGTH
from drop7.game.result import EndReason

_PositionText = Annotated[str, Field(max_length=MAX_LINE_LENGTH)]


class _Request(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class NewGameRequest(_Request):
    seed: int | None = None


class GameRequest(_Request):
    """`file` is the text of a game file, a replay or a record. `moves` truncates the game."""

    file: str
    moves: Annotated[int, Field(ge=0)] | None = None


class MoveRequest(GameRequest):
    column: int


class PositionRequest(_Request):
    """`text` is a typed position. `disc` and `moves_to_rise` apply where it omits them."""

    text: _PositionText
    disc: int | None = None
    moves_to_rise: int | None = None


class AnalysisRequest(_Request):
    position: _PositionText
    policy: Annotated[str, Field(max_length=100)] = "champion"


class PositionView(BaseModel):
    board: str
    disc: int
    moves_to_rise: int


class GameView(BaseModel):
    """The current state of a game. A finished game has no `position` and no legal columns."""

    file: str
    seed: int | None
    board: str
    disc: int | None
    moves_to_rise: int
    position: str | None
    legal_columns: tuple[int, ...]
    score: int
    moves: int
    level: int
    end: EndReason | None


class AnimationStep(BaseModel):
    """One event of a move, and the board after it.

    A drop has its `column`. A wave has its number in the `chain`, and the cells that it `cleared`,
    as indices into the board before it. A "clear" is the bonus for an empty board.
    """

    kind: Literal["drop", "wave", "rise", "clear"]
    board: str
    points: int = 0
    column: int | None = None
    chain: int = 0
    cleared: tuple[int, ...] = ()


class MoveView(BaseModel):
    steps: list[AnimationStep]
    game: GameView


class PolicyView(BaseModel):
    """An allowed policy. `unit` is that of its action values, or None if it reports none."""

    spec: str
    label: str
    about: str
    unit: str | None = None


class DecisionView(BaseModel):
    """`pruned` lists the columns whose values come from less than the full search depth."""

    column: int
    values: tuple[float | None, ...] | None
    unit: str | None
    details: dict[str, list[Any]]
    pruned: tuple[int, ...]


class ScoreView(BaseModel):
    score: int
    moves: int


class ReviewProgress(BaseModel):
    done: int
    total: int


class ReviewedMoveView(PositionView):
    position: str
    score: int
    column: int
    best: int
    values: tuple[float | None, ...]
    cost: float
    luck: float
    mark: Mark | None
    pruned: tuple[int, ...]


class ReviewView(BaseModel):
    """The fields of `drop7.analysis.review.Review`.

    `unit` describes the values, as in `PolicyView`. `unit_name` is the noun that follows a number.
    """

    policy: str
    unit: str
    unit_name: str
    expected: float
    cost: float
    luck: float
    left: float
    thresholds: dict[Mark, float]
    moves: list[ReviewedMoveView]


class StreamEvent(BaseModel):
    """One line of a JSON Lines response: `progress`, or in the last line `result` or `detail`."""

    progress: ReviewProgress | ScoreView | None = None
    result: ReviewView | ScoreView | None = None
    detail: str | None = None
