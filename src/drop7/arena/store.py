"""Finished games, kept in SQLite so that they can be reused and reported.

A game is keyed by its seed, its rules and its policy's digest. Games are append-only, each
batch in one transaction, so a process may be killed at any moment and several may share a store.
"""

import json
import os
import sqlite3
import threading
import time
import uuid
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_data_path

from drop7.arena.migrations import APPLICATION_ID, MIGRATIONS
from drop7.errors import Drop7Error
from drop7.formats.filesystem import expand_user_path
from drop7.game import GameResult, Rules

IN_MEMORY_PATH = ":memory:"
"""The path of a temporary store, which is deleted when it is closed."""

_PAGE_SIZE = 2_000
_BUSY_TIMEOUT = 60.0


class GameRecord(NamedTuple):
    """A game's result, its duration, and its total luck if that was measured."""

    game: GameResult
    nanoseconds: int
    luck: float | None = None


class SeedUsage(NamedTuple):
    """For a seed range: the count of seeds already played, and the experiments that used any."""

    seeds: int
    readers: list[str]


def get_default_path() -> Path:
    """Return `$DROP7_STORE`, or else a file in the user's data directory."""
    try:
        return Path(
            os.environ.get("DROP7_STORE") or user_data_path("drop7", False) / "games.sqlite"
        )
    except RuntimeError:
        raise Drop7Error(
            "there is no home directory for the default store: pass --store or set DROP7_STORE"
        ) from None


def is_temporary(path: Path | None) -> bool:
    """Return whether `Store(path)` is a temporary store."""
    return str(path or os.environ.get("DROP7_STORE")) == IN_MEMORY_PATH


def escape_surrogates(text: str) -> str:
    r"""Show the bytes of a file name that is not UTF-8 as escapes, such as `caf\xe9.py`."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


class Store:
    """The SQLite store at `path`, created if missing and closed on garbage collection."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = expand_user_path(get_default_path() if path is None else path)
        self._lock = threading.Lock()
        # SQLite's temporary database spills to disk, whereas ":memory:" grows without bound.
        name = "" if str(self.path) == IN_MEMORY_PATH else self.path.absolute()
        try:
            if self.path.is_dir():
                raise Drop7Error(f"the store {self.path} is a directory: specify a file")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # SQLite's busy wait ignores SIGINT, so `_execute_with_retry` repeats a short one.
            self._db = sqlite3.connect(
                name, timeout=0.1, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise Drop7Error(f"cannot open the store {self.path}: {error}") from None
        self.close = weakref.finalize(self, self._db.close)
        if self._execute_with_retry(self._read_schema_version) < len(MIGRATIONS):
            self._execute_with_retry(self._run_migrations, write=True)
        self._run_query("PRAGMA journal_mode = WAL")
        self._run_query("PRAGMA synchronous = NORMAL")
        self._run_query("PRAGMA foreign_keys = ON")

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def get_policy_id(self, spec: str, digest: str, rules: Rules) -> int:
        """Return the id for `digest` and `rules`, creating it if needed. `spec` is only a label."""
        key = digest, rules.key
        select_sql = "SELECT id FROM players WHERE (digest, rules) = (?, ?)"
        if not self._run_query(select_sql, *key):
            insert_sql = "INSERT OR IGNORE INTO players (digest, rules, policy) VALUES (?, ?, ?)"
            self._run_query(insert_sql, *key, escape_surrogates(spec))
        return int(self._run_query(select_sql, *key)[0][0])

    def create_policy_id(self, spec: str, key: str, rules: Rules) -> int:
        """Create an id with no games, which `find_latest_policy_id` finds by `key`."""
        return self.get_policy_id(spec, f"{key}:{uuid.uuid4().hex}", rules)

    def find_latest_policy_id(self, key: str, rules: Rules) -> int | None:
        [(policy_id,)] = self._run_query(
            "SELECT max(id) FROM players WHERE digest GLOB ? AND rules = ?", f"{key}:*", rules.key
        )
        return None if policy_id is None else int(policy_id)

    def get_policy_digest(self, policy_id: int) -> str | None:
        rows = self._run_query("SELECT digest FROM players WHERE id = ?", policy_id)
        return str(rows[0][0]) if rows else None

    def count_equal_games(self, first_id: int, second_id: int, seeds: range) -> tuple[int, int]:
        """Return the counts of identical games and of common games of two policies on `seeds`."""
        [(equal_count, common_count)] = self._run_query(
            "SELECT total(a.columns = b.columns), count(*) FROM games a JOIN games b USING (seed) "
            "WHERE a.player = ? AND b.player = ? AND seed >= ? AND seed < ?",
            *(first_id, second_id, seeds.start, seeds.stop),
        )
        return int(equal_count), common_count

    def add_games(
        self, policy_id: int, batch: Sequence[GameRecord], luck_digest: str | None = None
    ) -> None:
        """Insert the games of `batch` and their luck under `luck_digest`.

        Existing rows are kept.
        """
        games = _append_checksums(_record_to_row(policy_id, record) for record in batch)
        luck = _append_checksums(
            (policy_id, luck_digest, game.seed, float(total) + 0.0)  # SQLite has no negative zero
            for game, _, total in batch
            if total is not None
        )

        def insert_rows() -> None:
            self._db.executemany(f"INSERT OR IGNORE INTO games VALUES (?{', ?' * 12})", games)
            self._db.executemany("INSERT OR IGNORE INTO luck VALUES (?, ?, ?, ?, ?)", luck)

        self._execute_with_retry(insert_rows, write=True)

    def iter_games(
        self, policy_id: int, seeds: range, luck_digest: str | None = None
    ) -> Iterator[GameRecord]:
        """Yield the stored games of `policy_id` on `seeds` in order, using paginated queries."""
        next_seed = seeds.start
        while rows := self._run_query(
            "SELECT * FROM games WHERE player = ? AND seed >= ? AND seed < ? ORDER BY seed LIMIT ?",
            *(policy_id, next_seed, seeds.stop, _PAGE_SIZE),
        ):
            games = list(self._verify_checksums(rows))
            luck_rows = self._run_query(
                "SELECT * FROM luck WHERE player = ? AND digest = ? AND seed BETWEEN ? AND ?",
                *(policy_id, luck_digest, next_seed, games[-1][1]),
            )
            luck = {seed: total for _, _, seed, total in self._verify_checksums(luck_rows)}
            for row in games:
                if row[0] != policy_id or not next_seed <= row[1] < seeds.stop:
                    raise self.make_corruption_error("its games are out of order")
                next_seed = row[1] + 1
                yield GameRecord(_row_to_result(row), row[-1], luck.get(row[1]))

    def record_seed_usage(self, experiment: str, name: str, stage: str, seeds: range) -> SeedUsage:
        """Record that the digest `experiment` uses `seeds`, and return their earlier usage.

        A repeated call returns the first call's result, so a resumed experiment's seeds stay
        unused.
        """
        key, seed_bounds = (experiment, seeds.start, len(seeds)), (seeds.start, seeds.stop)

        def record_usage() -> SeedUsage:
            sql = "SELECT * FROM readings WHERE seed + games > ? AND seed < ? ORDER BY rowid"
            overlapping_rows = list(
                self._verify_checksums(self._db.execute(sql, seed_bounds).fetchall())
            )
            if own_rows := [row for row in overlapping_rows if row[:3] == key]:
                return SeedUsage(*json.loads(own_rows[0][4]))
            [played_count] = self._db.execute(
                "SELECT count(DISTINCT seed) FROM games "
                "WHERE player IN (SELECT id FROM players) AND seed >= ? AND seed < ?",
                seed_bounds,
            ).fetchone()
            usage = SeedUsage(played_count, list(dict.fromkeys(row[3] for row in overlapping_rows)))
            rows = _append_checksums(
                [(*key, escape_surrogates(f"{name} ({stage})"), json.dumps(usage))]
            )
            self._db.executemany("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?)", rows)
            return usage

        return self._execute_with_retry(record_usage, write=True)

    def list_experiment_keys(self, seeds: range) -> list[str]:
        """Return the keys of the experiments that used exactly `seeds`, oldest first."""
        sql = "SELECT * FROM readings WHERE seed = ? AND games = ? ORDER BY rowid"
        return [
            row[0] for row in self._verify_checksums(self._run_query(sql, seeds.start, len(seeds)))
        ]

    def find_seed_usage(self, experiment: str, seeds: range) -> SeedUsage | None:
        """Return the stored result of `record_seed_usage` for these arguments, or None."""
        sql = "SELECT * FROM readings WHERE (experiment, seed, games) = (?, ?, ?)"
        rows = self._verify_checksums(self._run_query(sql, experiment, seeds.start, len(seeds)))
        return next((SeedUsage(*json.loads(row[4])) for row in rows), None)

    def add_run(self, document: str) -> None:
        """Insert a finished run. If `document` exists, keep its id and update its finish time."""
        self._run_query(
            "INSERT INTO runs VALUES (NULL, ?, ?, ?) "
            "ON CONFLICT (document) DO UPDATE SET finished = excluded.finished",
            *(time.time_ns(), document, _compute_checksum((document,))),
        )

    def list_runs(self) -> list[tuple[int, int, str]]:
        """Return the id, finish time in nanoseconds and document of each run, oldest first."""
        rows = self._run_query("SELECT * FROM runs ORDER BY finished")
        return [(*row[:2], *next(self._verify_checksums([row[2:]]))) for row in rows]

    def _verify_checksums(self, rows: list[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
        """Yield `rows` without their verified checksums. SQLite does not detect changed values."""
        for row in rows:
            if _compute_checksum(row[:-1]) != row[-1]:
                raise self.make_corruption_error("a row does not match its checksum")
            yield row[:-1]

    def _read_schema_version(self) -> int:
        application_id, version, table_count = self._db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application_id != APPLICATION_ID and (application_id or version or table_count):
            raise Drop7Error(f"{self.path} is another program's database, not a drop7 store")
        if version > len(MIGRATIONS):
            raise Drop7Error(
                f"the store {self.path} has format {version}, from a later drop7: "
                "upgrade drop7 or name another store"
            )
        return int(version)

    def _run_migrations(self) -> None:
        # Read again under the write lock: another process may have migrated the store.
        for migration in MIGRATIONS[self._read_schema_version() :]:
            for statement in migration:
                self._db.execute(statement)
        self._db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _run_query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self._execute_with_retry(lambda: self._db.execute(sql, parameters).fetchall())

    def _execute_with_retry[T](self, operation: Callable[[], T], *, write: bool = False) -> T:
        """Call `operation` under the connection lock, retrying on SQLITE_BUSY for up to 60 s.

        With `write`, it runs in a BEGIN IMMEDIATE transaction. Raises `Drop7Error` on timeout,
        corruption or an I/O error.
        """
        deadline = time.monotonic() + _BUSY_TIMEOUT
        while True:
            try:
                with self._lock, self._db:
                    if write:
                        self._db.execute("BEGIN IMMEDIATE")
                    return operation()
            except sqlite3.ProgrammingError:
                raise
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise self.make_corruption_error(str(error)) from None
                if code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):
                    raise Drop7Error(
                        f"an SQL statement failed in the store {self.path}: {error}"
                    ) from None
                if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise Drop7Error(
                        f"cannot use the store {self.path}: {error}. The games in it are kept"
                    ) from None
            time.sleep(0.01)

    def make_corruption_error(self, cause: str) -> Drop7Error:
        return Drop7Error(
            f"the store {self.path} is damaged, or is not a store ({cause}). "
            "Nothing was removed from it: move it aside, or name another store"
        )


def _record_to_row(policy_id: int, record: GameRecord) -> tuple[Any, ...]:
    game = record.game
    totals = (game.clears, game.reveals, game.rises, game.board_clears, game.longest_chain)
    counters = (
        json.dumps({key: int(count) for key, count in game.counters.items()})
        if game.counters
        else "{}"
    )
    head = (policy_id, int(game.seed), int(game.score), game.columns)
    return (*head, *map(int, totals), game.end, counters, record.nanoseconds)


def _row_to_result(row: tuple[Any, ...]) -> GameResult:
    _, seed, score, columns, clears, reveals, rises, board_clears, chain, end, counters, _ = row
    counts = {} if counters == "{}" else json.loads(counters)
    return GameResult(
        seed, score, columns, clears, reveals, rises, board_clears, chain, end, counts
    )


def _append_checksums(rows: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return [(*row, _compute_checksum(row)) for row in rows]


def _compute_checksum(row: tuple[Any, ...]) -> int:
    return zlib.crc32(ascii(row).encode())
