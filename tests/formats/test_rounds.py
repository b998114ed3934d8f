import hashlib
import json

import pytest

from drop7 import Drop7Error, policy
from drop7.formats.replays import to_replay
from drop7.formats.rounds import GAUNTLET_SEEDS, gauntlet, read_round, write_round

SMALL = {
    "format": "drop7-scripted-round-v1",
    "id": "small-1",
    "name": "Small",
    "generatorSeedHex": "",
    "maximumMoves": 3,
    "discs": [1, 1, 7, 7],
    "latentRows": [[7, 6, 5, 4, 3, 2, 1], [1] * 7],
}


def test_gauntlet_01_has_the_published_hash():
    digest = hashlib.sha256(write_round(gauntlet("gauntlet-01")).encode()).hexdigest()
    assert digest == "edb288f628f4191d91d4de36d042cea14a9cf1a84d19156b1b8e6117f1463832"


def test_gauntlet_rounds_round_trip():
    rounds = [gauntlet(id) for id in GAUNTLET_SEEDS]
    assert len({round.script for round in rounds}) == 8
    for round in rounds:
        assert len(write_round(round)) == 10_874
        assert read_round(write_round(round)) == round


@pytest.mark.parametrize(
    ("id", "expected"),
    [
        ("gauntlet-01", (68_632, 25, "53e6318038563653")),
        ("gauntlet-03", (17_021, 10, "315f38ebc3d6139b")),
        ("gauntlet-04", (34_250, 15, "cc1134bc7ee3319f")),
    ],
)
def test_leftmost_policy_matches_the_published_results(id, expected):
    game = gauntlet(id).start()
    while not game.over:
        game.play(policy("leftmost").decide(game.position).column)
    replay = to_replay(gauntlet(id), game.columns, "leftmost")
    assert (replay["score"], replay["moves"], replay["checksum"]) == expected


def test_round_reveals_its_hidden_numbers_and_truncates_at_its_cap():
    replay = to_replay(read_round(json.dumps(SMALL | {"other": 1})), "223", "Me, at home!")
    boards = [frame["board"][-7:] for frame in replay["frames"]]
    assert boards == ["8898888", "8858888", "8858888"]
    assert (replay["policyId"], replay["score"], replay["censored"]) == ("me-at-home", 14, True)
    assert "nextDisc" not in replay["frames"][-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "drop7-scripted-round-v2"}, "'format' should be"),
        ({"id": "../up"}, "'id' should match"),
        ({"id": "a\n"}, "'id' should match"),
        ({"name": ""}, "'name' should have"),
        ({"maximumMoves": 0}, "'maximumMoves' should be"),
        ({"maximumMoves": 10**9}, "'maximumMoves' should be"),
        ({"maximumMoves": 5}, "'discs' has 4 items, but 5 moves need 5"),
        ({"discs": [1, 8, 1]}, "move 2: 'discs' should be less than or equal to 7, not 8"),
        ({"discs": [1, True, 1]}, "move 2: 'discs' should be a valid integer"),
        ({"latentRows": [[1] * 7]}, "'latentRows' has 1 items, but 3 moves need 2"),
        ({"latentRows": [[1] * 7, [1] * 6]}, r"'latentRows\[1\]' should have at least 7"),
    ],
)
def test_invalid_round_error_names_the_key(change, message):
    with pytest.raises(Drop7Error, match=message):
        read_round(json.dumps(SMALL | change))
