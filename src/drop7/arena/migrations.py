"""The schema of the store, version by version."""

APPLICATION_ID = int.from_bytes(b"Drp7")

# Entry n migrates a store from version n to n + 1. Append only: never edit an entry.
MIGRATIONS = [
    [
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE players (
            id INTEGER PRIMARY KEY,
            digest TEXT NOT NULL,
            rules_version INTEGER NOT NULL,
            rise_bonus INTEGER NOT NULL,
            cap INTEGER NOT NULL,
            policy TEXT NOT NULL,
            created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
            UNIQUE (digest, rules_version, rise_bonus, cap))""",
        """CREATE TABLE games (
            player INTEGER NOT NULL REFERENCES players,
            seed INTEGER NOT NULL,
            score INTEGER NOT NULL,
            columns TEXT NOT NULL,
            clears INTEGER NOT NULL,
            reveals INTEGER NOT NULL,
            rises INTEGER NOT NULL,
            board_clears INTEGER NOT NULL,
            longest_chain INTEGER NOT NULL,
            ending TEXT NOT NULL,
            counters TEXT NOT NULL,
            nanoseconds INTEGER NOT NULL,
            checksum INTEGER NOT NULL,
            PRIMARY KEY (player, seed)) WITHOUT ROWID""",
        """CREATE TABLE luck (
            player INTEGER NOT NULL REFERENCES players,
            digest TEXT NOT NULL,
            seed INTEGER NOT NULL,
            total REAL NOT NULL,
            checksum INTEGER NOT NULL,
            PRIMARY KEY (player, digest, seed)) WITHOUT ROWID""",
    ],
    [
        """CREATE TABLE readings (
            experiment TEXT NOT NULL,
            seed INTEGER NOT NULL,
            games INTEGER NOT NULL,
            reader TEXT NOT NULL,
            earlier TEXT NOT NULL,
            checksum INTEGER NOT NULL,
            PRIMARY KEY (experiment, seed, games))""",
    ],
    [
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY,
            finished INTEGER NOT NULL,
            document TEXT NOT NULL UNIQUE,
            checksum INTEGER NOT NULL)""",
    ],
    [  # `rules` is `Rules.key`. SQLite can change a UNIQUE constraint only by copying the table.
        """CREATE TABLE new_players (
            id INTEGER PRIMARY KEY,
            digest TEXT NOT NULL,
            rules TEXT NOT NULL,
            policy TEXT NOT NULL,
            created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
            UNIQUE (digest, rules))""",
        """INSERT INTO new_players
            SELECT id, digest, rules_version || '-' || rise_bonus || '-' || cap, policy, created
            FROM players""",
        "DROP TABLE players",
        "ALTER TABLE new_players RENAME TO players",
    ],
]
