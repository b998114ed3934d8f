"""The allowlist of policies that a request can name.

It is fixed, since a policy's parameters can name a file, a program or any depth of search.
"""

from collections.abc import Callable
from functools import cache

from drop7.analysis.review import get_review_policy
from drop7.errors import Drop7Error
from drop7.formats.games import SavedGame
from drop7.game import Position
from drop7.parallel.cancellation import CancellationToken
from drop7.policies import Policy, policy
from drop7.web.schemas import DecisionView, PolicyView, ScoreView

# The units of the action values. The page has none of its own.
CHAMPION_UNIT = "expected moves left"
CHAMPION_UNIT_NAME = "moves"
_POINTS = "points, by the fair search"

ALLOWED_POLICIES = {
    spec: PolicyView(spec=spec, label=label, about=description, unit=unit)
    for spec, label, description, unit in (
        ("champion", "Champion", "A search over a value network.", CHAMPION_UNIT),
        (
            get_review_policy().spec,
            "Champion, as in reviews",
            "Two drops deep in every column.",
            CHAMPION_UNIT,
        ),
        ("champion:depth=1", "Champion, one drop deep", "The value network alone.", CHAMPION_UNIT),
        (
            "fair",
            "Fair search",
            "The expectimax search of drop7-bench, four drops deep.",
            _POINTS,
        ),
        ("fair:depth=2", "Fair search, two drops deep", "A middling player.", _POINTS),
        ("veto", "Rollout veto", "The fair search, unless rollouts overrule it.", _POINTS),
        ("cvar", "Root CVaR", "The fair search, wary of its worst outcomes.", "points"),
        ("clone", "Clone", "A small network that imitates the fair search.", "its own scores"),
        ("guided", "Guided search", "The fair search, on the clone’s columns only.", _POINTS),
        ("random", "Random", "Any column with room.", None),
        ("centre", "Centre", "The column with room that is nearest the centre.", None),
        ("leftmost", "Leftmost", "The first column with room.", None),
    )
}


@cache
def get_policy(spec: str) -> Policy:
    if spec not in ALLOWED_POLICIES:
        raise Drop7Error(f"'policy' must be one of {', '.join(ALLOWED_POLICIES)}; got {spec!r}")
    return policy(spec)


def analyze_position(
    spec: str, position: Position, thread_count: int, token: CancellationToken
) -> DecisionView:
    decision = get_policy(spec).decide(position, threads=thread_count, cancellation=token)
    unit = ALLOWED_POLICIES[spec].unit
    return DecisionView(
        column=decision.column,
        values=decision.values if unit else None,
        unit=unit,
        details={heading: list(cells) for heading, cells in decision.details.items()},
        pruned=decision.pruned,
    )


def play_champion_game(
    saved_game: SavedGame,
    thread_count: int,
    on_progress: Callable[[ScoreView], None],
    token: CancellationToken,
) -> ScoreView:
    """Play the champion on the seed or script of `saved_game`, reporting the score at each move."""
    game, champion = saved_game.start(), get_policy("champion")

    def get_score() -> ScoreView:
        return ScoreView(score=game.score, moves=game.moves)

    champion.play_game(
        game, threads=thread_count, cancellation=token, on_move=lambda *_: on_progress(get_score())
    )
    return get_score()
