"""The HTTP API, over real connections."""

import json
import signal
import socket
import threading
from http.client import HTTPConnection

import httpx
import pytest

import drop7
from drop7 import Drop7Error, Game, Position, Rules
from drop7.analysis.review import review
from drop7.formats.games import SavedGame, Script, read_game, write_game
from drop7.game.position import to_state
from drop7.web import games, policies, server
from drop7.web.app import MAX_BODY_BYTES
from drop7.web.server import Server

POSITION = "0000000000000000000000000000000000000009003588488 6 3"
TIMEOUT_SECONDS = 300  # a request may wait for a kernel to compile


def create_client(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=TIMEOUT_SECONDS)


@pytest.fixture(scope="module")
def client():
    with Server(port=0).in_background() as url, create_client(url) as client:
        yield client


@pytest.fixture
def post(client):
    def post_json(path, status=200, **body):
        response = client.post(f"api/{path}", json=body)
        assert response.status_code == status, response.text
        return response.json()

    return post_json


def fetch_last_event(client, path, saved_game):
    response = client.post(f"api/{path}", json={"file": write_game(saved_game)})
    return json.loads(response.text.splitlines()[-1])


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_move_route_matches_library_game(post, seed):
    game, view, rise_count = Game(seed), post("new", seed=seed), 0
    while not game.over:
        assert view["position"] == game.position.notation
        assert view["legal_columns"] == list(game.position.legal_columns)
        column = drop7.policy("random").decide(game.position).column
        move, response = game.play(column), post("move", file=view["file"], column=column)
        view, steps, rise_count = response["game"], response["steps"], rise_count + move.rose

        assert (view["score"], view["level"]) == (game.score, 1 + rise_count)
        assert sum(step["points"] for step in steps) == move.points
        assert steps[-1]["board"] == view["board"] == game.board
        assert sum(len(step["cleared"]) for step in steps) == move.clears
        assert [step["chain"] for step in steps if step["chain"]] == list(
            range(1, len(move.waves) + 1)
        )
    assert (view["end"], view["position"], view["legal_columns"]) == (game.end, None, [])
    assert read_game(view["file"]) == SavedGame(Rules(), seed, game.columns)
    assert "over" in post("move", 400, file=view["file"], column=3)["detail"]


def test_animation_steps_include_board_clear_bonus():
    game = Game(1)
    game._state = to_state(Position("0" * 49, 1, 3))  # an empty board is rare in real games
    actual = [
        (step.kind, step.points) for step in games.generate_animation_steps(game.play(0), 17_000)
    ]
    assert actual == [("drop", 0), ("wave", 7), ("clear", 70_000)]


def test_undo_and_branching_do_not_mutate_cached_game(post):
    initial_response = post("new", seed=7)
    left, right = (
        post("move", file=initial_response["file"], column=column)["game"] for column in (0, 6)
    )
    assert [read_game(game["file"]).columns for game in (left, right)] == ["0", "6"]
    assert post("open", file=left["file"], moves=0) == initial_response
    assert post("move", file=left["file"], moves=0, column=6)["game"] == right


def test_new_route_picks_random_seed_by_default(post):
    assert len({post("new")["seed"] for _ in range(5)}) > 1


def test_position_route_parses_typed_board(post):
    parsed_response = post(
        "position", text="My board\r\n....*..\r\n35##4##\r\n", disc=6, moves_to_rise=3
    )
    assert Position(**parsed_response) == Position.parse(POSITION)


def test_analysis_route_matches_policy_decision(post):
    expected = drop7.policy("fair:depth=2").decide(Position.parse(POSITION))
    response = post("analysis", position=POSITION, policy="fair:depth=2")
    assert (response["column"], tuple(response["values"])) == (expected.column, expected.values)
    assert response["unit"].startswith("points")
    response = post("analysis", position=POSITION, policy="centre")
    assert (response["values"], response["unit"]) == (None, None)


def test_analysis_route_reports_pruned_columns(post):
    expected = drop7.policy("champion").decide(Position.parse(POSITION))
    assert tuple(post("analysis", position=POSITION)["pruned"]) == expected.pruned


def test_policies_route_lists_valid_specs(client):
    specs = [entry["spec"] for entry in client.get("api/policies").json()]
    assert {drop7.policy(spec).name for spec in specs} >= {"champion", "veto", "cvar", "clone"}


@pytest.mark.parametrize(
    "spec",
    [
        "outside:command=true",
        "fair:depth=6",
        "veto:futures=99",
        "mine.py",
        "fair:evaluator=mine.py",
        "",
    ],
)
def test_analysis_route_rejects_policy_outside_allowlist(post, spec):
    assert (
        "'policy' must be one of" in post("analysis", 400, position=POSITION, policy=spec)["detail"]
    )


def test_review_route_matches_library_review(client):
    saved_game = SavedGame(Rules(), 7, "33240")
    result, expected = fetch_last_event(client, "review", saved_game)["result"], review(saved_game)
    assert (result["cost"], result["luck"]) == (expected.cost, expected.luck)
    assert result["unit"] == policies.ALLOWED_POLICIES[result["policy"]].unit
    assert result["unit_name"] in result["unit"]
    assert [move["board"] for move in result["moves"]] == [
        move.position.board for move in expected.moves
    ]


def test_rival_route_plays_champion_on_same_seed(client):
    game, champion = Game(7, Rules(cap=8)), drop7.policy("champion")
    while not game.over:
        game.play(champion.decide(game.position).column)
    result = fetch_last_event(client, "rival", SavedGame(game.rules, 7, "000"))["result"]
    assert result == {"score": game.score, "moves": 8}


def test_rival_route_extends_exhausted_script(client):
    saved_game = SavedGame(Rules(cap=11), Script.from_iterables([7] * 5, [[1] * 7]))
    assert fetch_last_event(client, "rival", saved_game)["result"]["moves"] == 11


GAME_FILE = write_game(SavedGame(Rules(), 7, "3324"))


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("open", {"file": GAME_FILE[:-6]}, 400, "breaks off at move"),
        ("open", {"file": GAME_FILE.replace("3324", "3394")}, 400, "move 3"),
        ("open", {"file": '{"format": "chess"}'}, 400, "'format'"),
        ("open", {"file": "/etc/hostname"}, 400, "not JSON"),
        ("open", {"file": GAME_FILE, "moves": 5}, 400, "only 4 moves"),
        ("open", {"file": GAME_FILE, "moves": -1}, 422, "'moves'"),
        ("review", {"file": ""}, 400, "empty"),
        ("rival", {"file": GAME_FILE, "moves": 5}, 400, "only 4 moves"),
        ("review", {"file": GAME_FILE, "depth": 9}, 422, "'depth'"),
        ("move", {"file": GAME_FILE, "column": 7}, 400, "column"),
        ("move", {"file": GAME_FILE, "column": "3"}, 422, "'column'"),
        ("new", {"seed": 2**32}, 400, "seed"),
        ("position", {"text": "1....../....... 4 5"}, 400, "floating"),
        ("position", {"text": "8" * 20_000}, 422, "'text'"),
        ("analysis", {"position": "88888881 4 5"}, 400, "cells"),
    ],
)
def test_invalid_input_returns_status_and_cause(post, path, body, status, cause):
    assert cause in post(path, status, **body)["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "example.test"}, 403),
        ({"Host": "localhost.example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_middleware_rejects_foreign_host_and_origin(client, headers, status):
    assert client.post("api/new", json={}, headers=headers).status_code == status
    assert client.get("", headers=headers).status_code == status


def test_oversized_request_is_rejected_before_its_body_is_read(client):
    connection = HTTPConnection(client.base_url.host, client.base_url.port, timeout=TIMEOUT_SECONDS)
    connection.request("POST", "/api/open", headers={"Content-Length": MAX_BODY_BYTES + 1})
    assert connection.getresponse().status == 413
    connection.close()


def test_body_limit_applies_to_chunked_requests(client):
    headers = {"Content-Type": "application/json"}
    for padding_size, expected_status in (MAX_BODY_BYTES - 2, 200), (MAX_BODY_BYTES - 1, 413):
        chunks = iter([b" " * padding_size, b"{}"])
        response = client.post("api/new", content=chunks, headers=headers)
        assert response.status_code == expected_status


def test_streaming_route_reports_task_error_in_last_line(client, monkeypatch):
    def raise_error(*arguments):
        raise Drop7Error("the search failed")

    monkeypatch.setattr(policies, "play_champion_game", raise_error)
    event = fetch_last_event(client, "rival", SavedGame(Rules(), 7))
    assert event == {"progress": None, "result": None, "detail": "the search failed"}


def test_page_cannot_load_external_resources(client):
    assert "default-src 'self'" in client.get("").headers["Content-Security-Policy"]
    assert client.get("docs").status_code == 404
    assert "GameView" in client.get("openapi.json").json()["components"]["schemas"]


@pytest.mark.parametrize(
    ("function_name", "path", "body"),
    [
        ("analyze_position", "analysis", {"position": POSITION}),
        ("play_champion_game", "rival", {"file": GAME_FILE}),
    ],
)
def test_search_does_not_block_moves_and_is_cancelled_on_disconnect(
    client, post, monkeypatch, function_name, path, body
):
    started_event, cancelled_event = threading.Event(), threading.Event()

    def run_until_cancelled(*arguments):
        started_event.set()
        while not cancelled_event.wait(0.01):
            if arguments[-1].is_cancelled():
                cancelled_event.set()

    monkeypatch.setattr(policies, function_name, run_until_cancelled)
    connection = HTTPConnection(client.base_url.host, client.base_url.port)
    try:
        connection.request(
            "POST", f"/api/{path}", json.dumps(body), {"Content-Type": "application/json"}
        )
        assert started_event.wait(TIMEOUT_SECONDS)
        assert post("move", file=GAME_FILE, column=3)["game"]["moves"] == 5
        assert not cancelled_event.is_set()
        connection.close()
        assert cancelled_event.wait(30)
    finally:
        cancelled_event.set()


def test_server_reports_busy_port_or_falls_back(client, monkeypatch):
    busy_port = client.base_url.port
    with pytest.raises(Drop7Error, match=f"port {busy_port}: it is already in use"):
        Server(busy_port)

    monkeypatch.setattr(server, "DEFAULT_PORTS", [busy_port])
    with Server().in_background() as url, create_client(url) as second_client:
        assert second_client.base_url.host == "127.0.0.1"
        assert second_client.base_url.port != busy_port
        assert second_client.get("").status_code == 200


def test_play_command_reports_invalid_port(cli):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for port, cause in ((listener.getsockname()[1], "in use"), (70_000, "65,535")):
            result = cli("play", "--no-browser", "--port", port)
            assert (result.status, result.out) == (2, "")
            assert cause in result.err


def test_page_benchmark_runs(cli):
    measurements = cli("bench", "page", "--quick", "--json").json["figures"]
    assert [row["at_most"] for row in measurements] == [30, 200, 10]
    assert all(row["value"] > 0 for row in measurements)


def test_sigint_stops_command_during_search(start_process):
    process = start_process("play", "--no-browser", "--port", 0)
    url = process.stdout.readline().split()[2]
    with (
        create_client(url) as client,
        client.stream("POST", "api/rival", json={"file": GAME_FILE}) as response,
    ):
        lines = response.iter_lines()
        assert json.loads(next(lines))["result"] is None
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert "Traceback" not in process.stderr.read()
