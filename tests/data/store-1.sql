PRAGMA application_id = 1148350519;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE games (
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
            PRIMARY KEY (player, seed)) WITHOUT ROWID;
INSERT INTO "games" VALUES(1,1,1001,'3333333333333333333333333333333333333333',5,4,8,0,2,'blocked_rise','{"routed": 1}',123,2496019185);
INSERT INTO "games" VALUES(1,2,1002,'3333333333333333333333333333333333333333',5,4,8,0,2,'blocked_rise','{"routed": 2}',123,3510461565);
CREATE TABLE luck (
            player INTEGER NOT NULL REFERENCES players,
            digest TEXT NOT NULL,
            seed INTEGER NOT NULL,
            total REAL NOT NULL,
            checksum INTEGER NOT NULL,
            PRIMARY KEY (player, digest, seed)) WITHOUT ROWID;
INSERT INTO "luck" VALUES(1,'net',1,0.25,3175947313);
CREATE TABLE players (
            id INTEGER PRIMARY KEY,
            digest TEXT NOT NULL,
            rules_version INTEGER NOT NULL,
            rise_bonus INTEGER NOT NULL,
            cap INTEGER NOT NULL,
            policy TEXT NOT NULL,
            created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
            UNIQUE (digest, rules_version, rise_bonus, cap));
INSERT INTO "players" VALUES(1,'digest',1,17000,2000,'p','2027-01-02 14:17:08');
COMMIT;
