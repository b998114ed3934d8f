import sqlite3
from contextlib import closing

import pytest

from drop7 import Drop7Error, GameResult, Rules
from drop7.arena import store as store_module
from drop7.arena.store import GameRecord, Store


def make_record(seed, luck=None):
    game = GameResult(seed, 1_000 + seed, "3" * 40, 5, 4, 8, 0, 2, "blocked_rise", {"routed": seed})
    return GameRecord(game, 123, luck)


def populate_store(path, game_count=5_000):
    store = Store(path)
    store.add_games(
        store.get_policy_id("p", "digest", Rules()),
        [make_record(seed) for seed in range(game_count)],
    )
    store.close()


def load_records(path):
    store = Store(path)
    return list(store.iter_games(store.get_policy_id("p", "digest", Rules()), range(10_000)))


def execute_sql(path, sql):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(sql)


def test_iter_games_returns_added_records_in_seed_order(store_path):
    populate_store(store_path)
    assert load_records(store_path) == [make_record(seed) for seed in range(5_000)]


def test_policy_id_depends_on_digest_and_rules_but_not_name(monkeypatch):
    store = Store()
    first_id = store.get_policy_id("p", "digest", Rules())
    assert store.get_policy_id("another name", "digest", Rules()) == first_id
    other_runs = [
        store.get_policy_id("p", "edited", Rules()),
        store.get_policy_id("p", "digest", Rules(rise_bonus=7_000)),
        store.get_policy_id("p", "digest", Rules(cap=10)),
    ]
    monkeypatch.setattr("drop7.game.rules.RULES_VERSION", 99)
    other_runs.append(store.get_policy_id("p", "digest", Rules()))
    assert len({first_id, *other_runs}) == 5


def test_luck_is_keyed_by_luck_digest():
    store = Store()
    policy_id = store.get_policy_id("p", "digest", Rules())
    store.add_games(
        policy_id,
        [make_record(1, 0.25), make_record(2, -0.0), make_record(3, 2.0), make_record(4)],
        "old",
    )
    store.add_games(policy_id, [make_record(1, 0.5)], "new")

    def load_luck(digest):
        return [record.luck for record in store.iter_games(policy_id, range(9), digest)]

    assert load_luck("old") == [0.25, 0, 2, None]
    assert load_luck("new") == [0.5, None, None, None]
    assert load_luck(None) == [None] * 4


def overwrite_bytes(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


@pytest.mark.parametrize(
    ("corrupt_file", "message"),
    [
        (lambda path: path.write_text("my notes\n" * 100), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (lambda path: overwrite_bytes(path, 40_960, b"\xff" * 20_000), "damaged"),
        (lambda path: overwrite_bytes(path, path.read_bytes().rindex(b"3" * 40), b"4"), "checksum"),
        (
            lambda path: overwrite_bytes(path, path.read_bytes().rindex(b"3" * 40), b"\xff"),
            "damaged",
        ),
        (lambda path: execute_sql(path, "DROP TABLE games"), "SQL statement failed.*no such table"),
        (lambda path: execute_sql(path, "PRAGMA user_version = 99"), "later drop7"),
    ],
)
def test_corrupt_store_raises_and_is_not_modified(store_path, corrupt_file, message):
    populate_store(store_path)
    corrupt_file(store_path)
    original_bytes = store_path.read_bytes()
    with pytest.raises(Drop7Error, match=message) as error:
        load_records(store_path)
    assert str(store_path) in str(error.value)
    assert store_path.read_bytes() == original_bytes


def test_foreign_database_raises_and_is_not_modified(store_path):
    execute_sql(store_path, "CREATE TABLE recipes (name)")
    original_bytes = store_path.read_bytes()
    with pytest.raises(Drop7Error, match="another program"):
        Store(store_path)
    assert store_path.read_bytes() == original_bytes


def test_full_disk_raises_and_preserves_earlier_games(store_path):
    populate_store(store_path, 10)
    store = Store(store_path)
    store._run_query("PRAGMA max_page_count = 20")
    with pytest.raises(Drop7Error, match="disk is full"):
        store.add_games(1, [make_record(seed) for seed in range(10, 5_000)])
    assert load_records(store_path) == [make_record(seed) for seed in range(10)]


def test_store_rejects_invalid_path(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Drop7Error, match="is a directory"):
        Store(tmp_path)
    with pytest.raises(Drop7Error, match="cannot open"):
        Store(tmp_path / "file" / "games.sqlite")


def test_add_games_times_out_when_database_is_locked(store_path, monkeypatch):
    monkeypatch.setattr(store_module, "_BUSY_TIMEOUT", 0.2)
    store = Store(store_path)
    with closing(sqlite3.connect(store_path)) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        with pytest.raises(Drop7Error, match="locked"):
            store.add_games(1, [make_record(1)])


def test_temporary_store_creates_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    populate_store(":memory:", 10)
    assert load_records(":memory:") == []
    assert not list(tmp_path.iterdir())


def test_store_of_format_1_is_migrated(store_path, request):
    with closing(sqlite3.connect(store_path)) as db:
        db.executescript((request.config.rootpath / "tests/data/store-1.sql").read_text())
    assert list(Store(store_path).iter_games(1, range(9), "net")) == [
        make_record(1, 0.25),
        make_record(2),
    ]


def test_sql_error_is_not_reported_as_corruption():
    with pytest.raises(Drop7Error, match=r"^an SQL statement failed.*syntax error"):
        Store()._run_query("SELEC 1")


def test_add_games_rejects_unknown_policy_id():
    store = Store()
    with pytest.raises(Drop7Error, match="FOREIGN KEY"):
        store.add_games(7, [make_record(1)])
    assert list(store.iter_games(7, range(9))) == []
