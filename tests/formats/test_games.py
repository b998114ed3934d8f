import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drop7 import Drop7Error, Rules, policy
from drop7.formats import json_validation, reveal_inference
from drop7.formats.games import SavedGame, Script, read_game, write_game
from drop7.formats.records import write_record
from drop7.formats.replays import compute_checksum, to_replay, write_replay
from drop7.formats.rounds import Round, gauntlet
from drop7.formats.saved_game import play_columns

# The columns that drop7-bench (MIT licence, Keshav Saharia) publishes for its n-tuple player.
PUBLISHED = (
    "1431164112544246411444456261146414421064131131160252311032163341404014"
    "1566411660020263602111654140451055055106050445056222506661353334151000"
    "03161111161142564116441131331054141535145310465532441344543443344"
)
VERSION_1 = """{"format": "drop7-game-v1", "rules": {"version": 1, "rise_bonus": 7000, "cap": 50},
"seed": 1038942208, "columns": "33"}"""


@pytest.fixture
def replay():
    return to_replay(gauntlet("gauntlet-01"), PUBLISHED, "ntuple")


@pytest.fixture
def record():
    return json.loads(write_record(gauntlet("gauntlet-01").to_saved_game(PUBLISHED)))


def play_seeded_games(seeds, spec="fair:depth=1"):
    return [SavedGame(Rules(), game.seed, game.columns) for game in policy(spec).play(seeds)]


def list_move_results(saved_game):
    return [
        (move.disc, move.points, move.board)
        for move in play_columns(saved_game.start(), saved_game.columns)
    ]


def get_error_message(document, *round):
    with pytest.raises(Drop7Error) as error:
        read_game(json.dumps(document), *round)
    return str(error.value)


def test_published_replay_has_its_score_and_checksum(replay):
    saved_game = read_game(write_replay(replay))
    assert (saved_game.replay().score, saved_game.replay().moves) == (711_862, 205)
    assert compute_checksum(saved_game) == replay["checksum"] == "425bbd476c7bfc64"
    assert replay["frames"][-1] == {
        "move": 205,
        "disc": 6,
        "column": 4,
        "scoreDelta": 46,
        "score": 711_862,
        "placedBoard": "9210600881170088933318889998888888888888888888888",
        "board": "9210000881100088933318889998888888888888888888888",
        "nextDisc": None,
        "movesRemaining": 0,
        "chainDepth": 2,
        "cleared": 2,
        "revealed": 0,
        "levelAdvanced": False,
    }


def test_replay_requires_only_the_keys_of_the_bench_importer(replay):
    frames = [
        {key: frame[key] for key in ("column", "score", "board")} for frame in replay["frames"]
    ]
    assert read_game(json.dumps(replay | {"frames": frames})).columns == PUBLISHED
    assert "move 1: 'disc' is missing" in get_error_message(
        replay | {"frames": frames, "roundId": "other"}
    )


@pytest.mark.parametrize("round_id", ["gauntlet-01", "unknown"])
@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("column", 0), ("column", 7), ("score", 5), ("scoreDelta", 5), ("board", "8" * 49)],
        *[("board", "0" * 47), ("disc", 0), ("cleared", 40), ("move", 1), ("movesRemaining", 9)],
    ],
)
def test_modified_frame_error_names_the_move(replay, round_id, key, value):
    assert replay["frames"][99][key] != value
    replay["frames"][99][key] = value
    assert get_error_message(replay | {"roundId": round_id}).startswith("move 100: ")


@pytest.mark.parametrize(
    ("key", "value"),
    [("score", 1), ("moves", 204), ("censored", True), ("checksum", "0" * 16), ("policyId", "A")],
)
def test_modified_or_missing_total_error_names_the_key(replay, key, value):
    assert get_error_message(replay | {key: value}).startswith(f"'{key}' ")
    del replay[key]
    assert get_error_message(replay) == f"'{key}' is missing"


@pytest.mark.parametrize("round_id", ["gauntlet-01", "unknown"])
def test_replay_of_wrong_length_is_rejected(replay, round_id):
    frames = replay["frames"]
    replay["roundId"] = round_id
    assert get_error_message(replay | {"frames": frames[:-1]}).startswith(
        "move 204: 'frames' ends here"
    )
    assert get_error_message(replay | {"frames": frames + frames[-1:]}).startswith(
        "move 206: the game is over"
    )
    with pytest.raises(Drop7Error, match="must reach the end"):
        to_replay(gauntlet("gauntlet-01"), PUBLISHED[:-1], "me")


def test_replay_is_validated_against_the_given_round(replay):
    other_round = gauntlet("gauntlet-02")
    assert "the round is 'gauntlet-02'" in get_error_message(replay, other_round)
    assert get_error_message(replay, replace(other_round, id="gauntlet-01")).startswith("move ")


def test_unknown_round_is_inferred_from_the_frames(replay):
    assert compute_checksum(read_game(json.dumps(replay | {"roundId": "x"}))) == "425bbd476c7bfc64"
    for saved_game in play_seeded_games(range(1, 21)):
        for columns in saved_game.columns, saved_game.columns[:12]:  # lost, and stopped at the cap
            round = Round("mine", "Mine", "", len(columns), saved_game.to_script())
            actual = read_game(write_replay(to_replay(round, columns, "me")))
            assert list_move_results(actual) == list_move_results(saved_game)[: len(columns)]


def test_inference_handles_a_board_clear():
    script = Script.from_iterables(map(int, "222212112122111"), [[1, 1, 2, 1, 2, 2, 1]] * 4)
    replay = to_replay(Round("mine", "Mine", "", 15, script), "333114020652216", "me")
    assert replay["frames"][-1]["scoreDelta"] > 70_000 + 17_000
    assert compute_checksum(read_game(write_replay(replay))) == replay["checksum"]


def test_inference_reports_its_hypothesis_limit(replay, monkeypatch):
    monkeypatch.setattr(reveal_inference, "MAX_HYPOTHESES", 0)
    monkeypatch.setattr(reveal_inference, "HYPOTHESES_PER_MOVE", 1)
    assert "the round's file is needed" in get_error_message(replay | {"roundId": "x"})


def test_seeded_game_exports_as_a_record_of_the_same_game():
    for saved_game in play_seeded_games(range(1, 31)) + play_seeded_games(range(1, 11), "random"):
        text = write_record(saved_game)
        assert list_move_results(read_game(text)) == list_move_results(saved_game)
        rises = sum(move.rose for move in play_columns(saved_game.start(), saved_game.columns))
        assert len(json.loads(text)["coveredRows"]) == 1 + rises


def test_record_has_exactly_the_keys_of_the_bench_importer(record):
    script = gauntlet("gauntlet-01").script
    assert record == {
        "format": "drop7-recorded-game-v2",
        "ruleset": "drop7-hardcore-5-v1",
        "columns": [int(column) for column in PUBLISHED],
        "discs": list(script.discs[:205]),
        "dropLatentValues": [None] * 205,
        "coveredRows": [list(row) for row in script.hidden[:41]],  # the 41st rise was blocked
    }


def test_invalid_record_error_names_the_cause(record):
    lists = ("columns", "discs", "dropLatentValues")
    rows = record["coveredRows"]
    for overrides, message in [
        ({"discs": [8] * 205}, "move 1: 'discs' should be less than or equal to 7"),
        ({key: record[key][:-1] for key in lists}, "move 204: 'columns' ends here"),
        ({key: record[key] + record[key][-1:] for key in lists}, "move 206: the game is over"),
        ({"columns": [0] * 205}, "(counting from 0) is full"),
        ({"discs": record["discs"][1:]}, "'discs' has 204 items"),
        ({"dropLatentValues": [3] * 205}, "move 1: 'dropLatentValues'"),
        ({"coveredRows": rows[:-1]}, "move 200: 'coveredRows' has no row"),
        ({"coveredRows": rows + rows[:1]}, "'coveredRows' has 42 rows; the game used 41"),
        ({"columns": [0] * 20_001}, "'columns' should have at most 20000"),
    ]:
        assert message in get_error_message(record | overrides)


def test_write_record_rejects_unfinished_game_and_other_rise_bonus():
    (saved_game,) = play_seeded_games([1])
    for invalid_game, message in [
        (replace(saved_game, columns=saved_game.columns[:-1]), "alive"),
        (
            replace(saved_game, columns=saved_game.columns[:9], rules=Rules(cap=9)),
            "alive after 9 moves",
        ),
        (replace(saved_game, rules=Rules(7_000)), "rise bonus"),
    ]:
        with pytest.raises(Drop7Error, match=message):
            write_record(invalid_game)


def test_game_file_round_trips_seeded_and_scripted_games(record):
    scripted_game = read_game(json.dumps(record))
    for saved_game in (
        *play_seeded_games([0, 2**32 - 1]),
        scripted_game,
        gauntlet("gauntlet-02").to_saved_game("33"),
    ):
        for expected_game in (
            saved_game,
            replace(saved_game, columns=""),
            replace(saved_game, rules=Rules(5, 900)),
        ):
            assert read_game(write_game(expected_game)) == expected_game


def test_version_1_file_opens_in_any_json_formatting():
    windows = "\ufeff" + VERSION_1.replace("\n", "\r\n") + "\r\n\r\n"
    for text in VERSION_1, windows, VERSION_1.replace("7000", "7000.0"):
        assert read_game(text) == SavedGame(Rules(7_000, 50), 0x3DED0000, "33")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "drop7-game-v3"}, "needs a newer drop7"),
        ({"format": "drop7-scripted-round-v1"}, "this is a round"),
        ({"format": ["x"]}, "'format' is ['x']: expected"),
        ({"rules": {"version": 2, "rise_bonus": 0, "cap": 1}}, "'rules.version' is 2"),
        ({"rules": {"version": 1, "cap": 1}}, "'rules.rise_bonus' is missing"),
        ({"rules": {"version": 1, "rise_bonus": 0, "cap": 1}}, "move 2: the game is over"),
        ({"seed": None}, "one of 'seed' and 'script'"),
        ({"seed": -1}, "a seed must be"),
        ({"columns": "337"}, "move 3: a column is a digit from 0 to 6"),
        ({"seed": None, "script": {"discs": "19", "hidden": ["1" * 7]}}, "'script.discs'"),
    ],
)
def test_invalid_game_file_error_names_the_cause(change, message):
    assert message in get_error_message(json.loads(VERSION_1) | change)


def test_malformed_json_error_names_the_cause(replay, monkeypatch):
    text = write_replay(replay)
    for invalid_document, message in [
        (text[: text.index('"move": 57') + 20], "breaks off at move 57 of 'frames'"),
        (VERSION_1[:-20], "breaks off at"),
        (" \n", "empty"),
        ("My game\n" + VERSION_1, "not JSON: it starts with 'My game'"),
        (VERSION_1 + "\nmy best", "not JSON: Extra data: line 3"),
        (VERSION_1.replace('"33"', '"33",'), "not JSON: .* line 2"),
        ("[1]", "one JSON object"),
        ("[" * 100_000, "not JSON"),
    ]:
        with pytest.raises(Drop7Error, match=message):
            read_game(invalid_document)
    monkeypatch.setattr(json_validation, "MAX_FILE_LENGTH", 100)
    with pytest.raises(Drop7Error, match="over the limit of 100 characters"):
        read_game(text)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("0178x", max_size=8),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.just("cap"), inner),
    max_leaves=8,
)


@given(st.data(), JSON)
def test_mutated_document_parses_or_raises_drop7_error(data, value):
    (saved_game,) = play_seeded_games([1], "centre")
    scripted_game = replace(saved_game, chance=saved_game.to_script())
    round = Round("mine", "Mine", "", len(saved_game.columns), saved_game.to_script())
    texts = write_game(saved_game), write_game(scripted_game), write_record(saved_game)
    texts += (write_replay(to_replay(round, saved_game.columns, "me")),)
    location = document = json.loads(data.draw(st.sampled_from(texts)))
    while True:
        key = data.draw(st.sampled_from(list(location) if isinstance(location, dict) else range(2)))
        if not isinstance(location[key], list | dict) or data.draw(st.booleans()):
            break
        location = location[key]
    location[key] = value
    try:
        outcome = read_game(json.dumps(document)).replay().moves
    except Drop7Error as error:
        outcome = len(str(error))
    assert outcome < 400
