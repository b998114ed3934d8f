"""Inputs ten times the usual size, on one thread. D7P is in wall time, the rest in CPU time."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from drop7 import Position, Rules, policy, run
from drop7.analysis.positions import analyze_all
from drop7.analysis.review import review
from drop7.arena import Store
from drop7.arena.store import IN_MEMORY_PATH
from drop7.arena.switches import iter_decisions
from drop7.benchmarks.ecosystem import measure_vector_env
from drop7.benchmarks.harness import BenchmarkHarness, Measurement
from drop7.benchmarks.page import open_client
from drop7.formats.d7p import format_position_command
from drop7.formats.games import read_game, write_game
from drop7.formats.replays import to_replay, write_replay
from drop7.formats.rounds import Round
from drop7.formats.saved_game import Script
from drop7.game.board import SIZE
from drop7.game.notation import parse_positions

_REPLAY_POLICY, _ANALYSIS_POLICY = "fair:depth=1", "champion:depth=1"


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    scale = 100 if bench.quick else 1
    measure_once = partial(bench.measure_cpu_time, repeats=1)

    count = 100_000 // scale
    games = policy(_REPLAY_POLICY).play(range(1, count // 30))
    decisions = islice(chain.from_iterable(iter_decisions(game, Rules()) for game in games), count)
    positions = [position for position, _ in decisions]
    lines = [position.notation for position in positions]
    _analyze_lines(lines[:1])
    yield Measurement(
        f"Analysing {count:,} lines at one ply", measure_once(partial(_analyze_lines, lines)), "s"
    )
    requests = "".join(f"{format_position_command(position)}\ngo\n" for position in positions)
    seconds = bench.measure_wall_time(partial(_run_d7p_session, requests), repeats=1)
    yield Measurement("The same through D7P, with its start", seconds, "s")

    move_count = 2_000 // scale
    text = _make_long_replay(move_count)
    saved_game = read_game(text)
    yield Measurement(
        f"Verifying {move_count:,} moves, round unknown",
        measure_once(partial(read_game, text)),
        "s",
    )
    yield Measurement(
        f"Reviewing {move_count:,} moves", measure_once(partial(review, saved_game)), "s"
    )
    with open_client() as post:
        file = write_game(replace(saved_game, columns=saved_game.columns[:-1]))
        play_last_move = partial(post, "move", file=file, column=int(saved_game.columns[-1]))
        yield Measurement(
            "Opening them in the page, to play the last", 1e3 * measure_once(play_last_move), "ms"
        )
        post("open", file=file)
        yield Measurement("The last, once they are open", 1e3 * measure_once(play_last_move), "ms")

    yield measure_vector_env(bench, 100_000 // scale)

    count = 1_000_000 // scale**2
    run_games = partial(
        run, "centre", games=count, luck=False, threads=1, store=Store(IN_MEMORY_PATH)
    )
    yield Measurement(f"Playing and storing {count:,} short games", measure_once(run_games), "s")
    yield Measurement("Reading them back", measure_once(run_games), "s")


def _analyze_lines(lines: list[str]) -> None:
    positions = [Position(*fields) for _, fields in parse_positions(lines)]
    analyze_all(positions, lambda _: None, _ANALYSIS_POLICY, threads=1)


def _run_d7p_session(requests: str) -> None:
    command = [sys.executable, "-m", "drop7", "d7p", "--policy", _ANALYSIS_POLICY, "--threads", "1"]
    subprocess.run(command, input=requests, text=True, check=True, capture_output=True)


def _make_long_replay(move_count: int) -> str:
    """Return a replay of `move_count` moves. Every disc is a 7, so the policy survives."""
    round = Round(
        "sevens",
        "Sevens",
        "",
        move_count,
        Script.from_iterables([SIZE] * move_count, [[SIZE] * SIZE] * move_count),
    )
    game = round.start()
    policy(_REPLAY_POLICY).play_game(game)
    return write_replay(to_replay(round, game.columns, "fair"))
