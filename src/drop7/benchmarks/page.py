"""The page's server, timed over HTTP as the page calls it."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection
from itertools import count
from statistics import quantiles
from urllib.parse import urlsplit

from drop7.benchmarks.harness import BenchmarkHarness, Measurement, load_timing_positions
from drop7.formats.games import SavedGame, write_game
from drop7.game import STANDARD_RULES
from drop7.policies import policy
from drop7.web.server import Server


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    saved_game = _find_long_game(10 if bench.quick else 200)
    moves = len(saved_game.columns)
    positions = load_timing_positions()[: 3 if bench.quick else None]

    with open_client() as post:
        move_requests = [
            partial(
                post,
                "move",
                file=write_game(replace(saved_game, columns=saved_game.columns[:i])),
                column=digit,
            )
            for i, digit in enumerate(map(int, saved_game.columns))
        ]
        hint_requests = [
            partial(post, "analysis", position=position.notation) for position in positions
        ]
        review = partial(post, "review", file=write_game(saved_game))

        yield Measurement(
            "The page: a move, 95th percentile", _measure_p95_ms(move_requests), "ms", at_most=30
        )
        yield Measurement(
            "The page: a hint, 95th percentile", _measure_p95_ms(hint_requests), "ms", at_most=200
        )
        post("review", file=write_game(saved_game), moves=1)
        seconds = bench.measure_wall_time(review, 1)
        yield Measurement(f"The page: a review of {moves} moves", seconds, "s", at_most=10)


@contextmanager
def open_client() -> Iterator[Callable[..., None]]:
    """Start a server, and yield a function that posts to its API."""
    with (
        Server(port=0).in_background() as url,
        closing(HTTPConnection(urlsplit(url).netloc)) as connection,
    ):
        yield partial(_post_json, connection)


def _find_long_game(moves: int) -> SavedGame:
    """Return the first `moves` moves of the first game that lasts that long."""
    fair_policy = policy("fair:depth=2")
    games = (fair_policy.play([seed])[0] for seed in count(1))
    game = next(game for game in games if game.moves >= moves)
    return SavedGame(STANDARD_RULES, game.seed, game.columns[:moves])


def _post_json(connection: HTTPConnection, path: str, **body: object) -> None:
    headers = {"Content-Type": "application/json"}
    connection.request("POST", f"/api/{path}", json.dumps(body).encode(), headers)
    response = connection.getresponse()
    response_body = response.read()
    if response.status != 200:
        raise RuntimeError(f"the server answered {response.status}: {response_body!r}")


def _measure_p95_ms(calls: Sequence[Callable[[], None]]) -> float:
    calls[0]()  # loads the kernels
    times = []
    for call in calls:
        start_time = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start_time))
    return quantiles(times, n=20, method="inclusive")[-1]
