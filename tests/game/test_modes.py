import json
import random
from dataclasses import replace

import pytest
import reference

from drop7 import Drop7Error, Game, Position, Rules
from drop7.formats.games import SavedGame, Script, read_game, write_game
from drop7.formats.records import write_record
from drop7.game.chance import SEQUENCE_SCRIPT_DISCS
from drop7.game.notation import parse_positions
from drop7.game.sequence import SEQUENCE_ROWS

CLASSIC, SEQUENCE = Rules(mode="classic"), Rules(mode="sequence")
BOARD = "0" * 39 + "9003588488"
# Daniel Walton's robot played these columns, which count from 1, on the app.
WALTON_COLUMNS = "133235563765423174165271232324" + "66324314374556631523272753756"

# Each rule set with its level length and rise bonus, written independently of `Rules`.
RULE_SETS = [
    (Rules(), lambda level: 5, 17_000),
    (Rules(paid_last_rise=True), lambda level: 5, 17_000),
    (CLASSIC, lambda level: max(5, 31 - level), 7_000),
    (Rules(mode="classic", gray_share=0.3, paid_last_rise=True), lambda n: max(5, 31 - n), 7_000),
    (Rules(mode="classic", min_level_length=1), lambda level: max(1, 31 - level), 7_000),
]


def make_random_chooser(seed):
    rng = random.Random(seed)
    return lambda board: rng.choice([column for column in range(7) if not board[0][column]])


def play_randomly(game, seed):
    choose_column = make_random_chooser(seed)
    while not game.over:
        game.play(choose_column(reference.to_grid(game.board)))
    return game


def assert_same_moves(game, expected_moves):
    for column, *expected in expected_moves:
        game.play(column)
        is_lost = game.end not in (None, "cap")
        assert [game.board, game.moves_to_rise, game.level, game.score, is_lost] == expected


@pytest.mark.parametrize(("rules", "level_length", "bonus"), RULE_SETS)
def test_scripted_game_matches_the_reference_rules(rules, level_length, bonus):
    for seed in range(6):
        rng = random.Random(seed)
        signs = rng.choices([-1, 1], [rules.gray_share, 1 - rules.gray_share], k=300)
        discs = [sign * rng.randint(1, 7) for sign in signs]
        rows = [rng.choices(range(1, 8), k=7) for _ in range(70)]
        expected_moves = reference.play_scripted_game(
            discs, rows, make_random_chooser(seed), level_length, bonus, rules.paid_last_rise
        )
        game = Game.scripted(discs, rows, rules)
        assert_same_moves(game, expected_moves)
        assert game.over


@pytest.mark.parametrize(("rules", "level_length", "bonus"), RULE_SETS[2::2])
def test_long_game_follows_the_schedule_and_is_censored_at_the_cap(rules, level_length, bonus):
    # Dropped in a full row, a 7 only waits; revealed 7s clear each rising row.
    discs, rows = [7] * 520, [[7] * 7] * 100

    def choose_lowest_column(board):
        heights = reference.get_heights(board)
        return heights.index(min(heights))

    cap = 520 if rules.min_level_length == 5 else 467
    game = Game.scripted(discs, rows, replace(rules, cap=cap))
    assert_same_moves(
        game,
        reference.play_scripted_game(discs[:cap], rows, choose_lowest_column, level_length, bonus),
    )
    assert (game.end, game.moves) == ("cap", cap)
    assert game.level > 31


@pytest.mark.parametrize("seed", range(4))
def test_sequence_matches_the_reference_rules_whatever_the_seed(seed):
    expected_moves = reference.play_scripted_game(
        SEQUENCE_SCRIPT_DISCS,
        SEQUENCE_ROWS,
        make_random_chooser(seed),
        lambda level: 31 - level,
        7_000,
    )
    assert_same_moves(Game(seed, SEQUENCE), expected_moves)


def test_sequence_replays_waltons_game():
    game, totals = Game(rules=SEQUENCE), {}
    for column in WALTON_COLUMNS:
        move = game.play(int(column) - 1)
        totals[game.moves] = len(move.waves), game.score
    assert [totals[move] for move in (13, 23, 24, 30, 59)] == [
        (11, 11_572),
        (10, 91_422),
        (1, 161_429),
        (0, 168_429),
        (29, 535_579),
    ]
    assert move.points == 367_087
    assert game.board == "0000000000000000000000000000000000030000008850604"


def test_last_move_of_sequence_has_no_rise_and_is_censored():
    game = Game(rules=SEQUENCE)
    game._state = game._state._replace(disc=6, moves_to_rise=1, level=71)
    game._stats = game._stats._replace(moves=679, rises=70)
    assert not game.play(0).rose
    assert game.get_result().censored


@pytest.mark.parametrize("gray_share", [0, None, 0.5])
def test_classic_gray_frequency_matches_gray_probability(gray_share):
    rules = Rules(mode="classic", gray_share=gray_share)
    discs = [Game(seed, rules).next_disc for seed in range(3000)]
    gray_probability = 1 / 8 if gray_share is None else gray_share
    frequencies = [discs.count(disc) / len(discs) for disc in range(1, 9)]
    assert frequencies == pytest.approx(
        [(1 - gray_probability) / 7] * 7 + [gray_probability], abs=0.025
    )


@pytest.mark.parametrize("mode", ["hardcore", "classic"])
def test_scatter_opening_is_settled_and_has_11_to_21_discs(mode):
    rules = Rules(mode=mode, opening="scatter")
    boards = [Game(seed, rules).board for seed in range(200)]
    assert {49 - board.count("0") for board in boards} == set(range(11, 22))
    assert all(Position(board, 1, 1).legal_columns == tuple(range(7)) for board in boards)
    assert any("8" in board for board in boards) == (mode == "classic")


def test_rules_accept_aliases_and_have_distinct_keys():
    assert (Rules(mode="Blitz"), Rules(mode="normal")) == (Rules(), CLASSIC)
    rule_sets = [rules for rules, _, _ in RULE_SETS] + [SEQUENCE, Rules(opening="scatter")]
    assert len({rules.key for rules in rule_sets}) == len(rule_sets)
    assert [Rules(**rules.to_dict()) for rules in rule_sets] == rule_sets


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "clasic"}, "did you mean classic"),
        ({"gray_share": 0.2}, "gray_share is an option of mode 'classic'"),
        ({"mode": "sequence", "min_level_length": 1}, "min_level_length is an option"),
        ({"mode": "sequence", "opening": "scatter"}, "opening of mode 'sequence'"),
        ({"mode": "classic", "gray_share": 1}, "from 0 to 0.9, not 1"),
        ({"mode": "classic", "gray_share": float("nan")}, "not nan"),
        ({"paid_last_rise": "no"}, "true or false"),
    ],
)
def test_rules_reject_invalid_options(options, message):
    with pytest.raises(Drop7Error, match=message):
        Rules(**options)


@pytest.mark.parametrize(
    "text",
    [
        f"{BOARD} 8 28 level 2",
        f"{BOARD},8,28,level 2",
        "....*../35##4## # 28 level 2",
        "....*../35##4## level 2 next gray rise 28",
        ". . . . * . .\n3 5 # # 4 # #\nnext # rise 28 level 2",
        "Level 7 puzzle\n....*..\n35##4##\n8 28 level=2",
        f"level,rise,next,board\n2,28,gray,{BOARD}",
        f'{{"board": "{BOARD}", "next": 8, "rise": 28, "level": 2}}',
        f'{{"position": "{BOARD} 8 28 level 2"}}',
    ],
)
def test_parse_reads_a_gray_to_drop_and_the_level(text):
    expected = Position(BOARD, 8, 28, 2)
    assert Position.parse(text, mode="classic") == Position.parse(text, level=9) == expected
    assert Position.parse(str(expected)) == Position.parse(expected.notation) == expected


def test_hardcore_parse_ignores_a_level_column_and_a_level_title():
    for text in f"board,next,rise,level\n{BOARD},6,3,12", f"Level 12\n{BOARD} 6 3":
        assert Position.parse(text) == Position(BOARD, 6, 3)


def test_level_applies_only_to_its_own_position():
    lines = [f"{BOARD} 6 3 level 2", f"{BOARD} 6 3"]
    assert [position[3] for _, position in parse_positions(lines, level=5)] == [2, 5]
    with pytest.raises(Drop7Error, match="line 2: the position has no level"):
        list(parse_positions(lines, needs_level=True))


@pytest.mark.parametrize(
    ("rules", "numbers", "message"),
    [
        (Rules(), "8 3", "a gray to drop needs mode 'classic'"),
        (Rules(), "next # rise 3", "a gray to drop needs mode 'classic'"),
        (Rules(), "8 3 level 1", "has a gray to drop, which mode 'hardcore' does not"),
        (Rules(), "4 6", "from 1 to 5, not 6"),
        (CLASSIC, "4 3", "needs its level"),
        (CLASSIC, "4 30 level 2", "in level 2, the moves to the rise .* 1 to 29, not 30"),
        (SEQUENCE, "4 6 level 40", "1 to 5, not 6"),
        (Rules(mode="classic", min_level_length=1), "4 2 level 30", "1 to 1, not 2"),
    ],
)
def test_position_that_the_rules_cannot_reach_is_rejected(rules, numbers, message):
    with pytest.raises(Drop7Error, match=message):
        rules.check_position(Position.parse(f"{BOARD} {numbers}"))


@pytest.mark.parametrize("rules", [*(rules for rules, _, _ in RULE_SETS), SEQUENCE])
def test_game_file_script_and_record_replay_the_same_game(rules):
    for seed in range(4):
        game = play_randomly(Game(seed, rules), seed)
        saved_game = SavedGame(rules, seed, game.columns)
        script_rules = CLASSIC if rules == SEQUENCE else rules
        texts = [write_game(saved_game)]
        texts.append(write_game(SavedGame(script_rules, saved_game.to_script(), game.columns)))
        texts += [] if rules.paid_last_rise else [write_record(saved_game)]
        assert read_game(texts[0]) == saved_game
        assert json.loads(texts[0])["format"][-1] == ("1" if rules == Rules() else "2")
        for text in texts:
            replayed_game = read_game(text).replay()
            assert (replayed_game.board, replayed_game.score) == (game.board, game.score)


def test_classic_record_uses_levels_down_to_one_move():
    game = play_randomly(Game(1, CLASSIC), 1)
    document = json.loads(write_record(SavedGame(CLASSIC, 1, game.columns)))
    assert document["ruleset"] == "drop7-classic-decreasing-v1"
    assert read_game(json.dumps(document)).rules == Rules(mode="classic", min_level_length=1)
    index = document["discs"].index(8)
    document["dropLatentValues"][index] = None
    with pytest.raises(Drop7Error, match=f"move {index + 1}: 'dropLatentValues' should be a num"):
        read_game(json.dumps(document))


def test_game_file_rejects_rules_that_it_would_ignore():
    text = write_game(SavedGame(CLASSIC, 1, "33"))
    with pytest.raises(Drop7Error, match="needs the 'format' 'drop7-game-v2'"):
        read_game(text.replace("-v2", "-v1"))
    with pytest.raises(Drop7Error, match=r"rules\.grey_share"):
        read_game(text.replace("gray_share", "grey_share"))
    with pytest.raises(Drop7Error, match="disc -3 is a gray"):
        write_game(SavedGame(Rules(), Script((-3,), ((1,) * 7,))))
