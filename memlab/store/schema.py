"""The format of a conversation's database. Append a function to change it; never edit a released one."""

import sqlite3

from memlab.store.database import Migration, run_script

CHUNK = 8192  # characters in a row of `chunks`, so that a slice of a huge text costs one or two rows
# Bytes. Each table and index takes at least a page: with SQLite's 4,096, real conversations took 2.0 times their text,
# and with this 1.5. With 512 they take 5% less again, but a write takes a sixth longer.
PAGE_SIZE = 1024
LAST_SEQ = "(SELECT coalesce(max(seq), 0) FROM records)"


def first_schema(db: sqlite3.Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE records (
            seq INTEGER PRIMARY KEY,
            ref TEXT NOT NULL UNIQUE,
            event_id TEXT NOT NULL UNIQUE,
            kind TEXT NOT NULL,
            at REAL NOT NULL,
            author TEXT,
            tool TEXT,
            call_id TEXT,
            is_error INTEGER NOT NULL,
            agent TEXT,
            size INTEGER NOT NULL,
            altered TEXT NOT NULL,
            state TEXT NOT NULL,
            pinned INTEGER NOT NULL DEFAULT 0,
            read_at INTEGER NOT NULL DEFAULT 0,
            forgotten TEXT
        );
        CREATE INDEX calls ON records (call_id) WHERE call_id IS NOT NULL;
        CREATE INDEX in_context ON records (state, kind) WHERE state != 'gone';
        CREATE INDEX prompts ON records (seq) WHERE kind = 'user';
        CREATE INDEX pins ON records (seq) WHERE pinned;
        CREATE INDEX forgotten ON records (seq) WHERE forgotten IS NOT NULL;
        CREATE TABLE chunks (
            seq INTEGER NOT NULL,
            start INTEGER NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (seq, start)
        );
        CREATE TABLE recalls (
            number INTEGER PRIMARY KEY,
            at REAL NOT NULL,
            prompt TEXT,
            outcome TEXT NOT NULL,
            packet_id TEXT,
            size INTEGER NOT NULL,
            contents TEXT,
            live INTEGER NOT NULL,
            after_seq INTEGER NOT NULL
        );
        CREATE INDEX recalls_by_prompt ON recalls (prompt);
        CREATE INDEX live_packets ON recalls (number) WHERE live;
        CREATE TABLE receipts (
            seq INTEGER PRIMARY KEY,
            batch INTEGER NOT NULL,
            at REAL NOT NULL,
            size INTEGER NOT NULL,
            after_seq INTEGER NOT NULL,
            restored_at INTEGER
        );
        CREATE TABLE departures (
            seq INTEGER PRIMARY KEY,
            after_seq INTEGER NOT NULL
        );
        CREATE TABLE file_versions (
            seq INTEGER PRIMARY KEY,
            path TEXT NOT NULL,
            size INTEGER,
            modified INTEGER,
            digest TEXT
        );
        CREATE INDEX versions_by_path ON file_versions (path);
        CREATE TABLE audit (
            number INTEGER PRIMARY KEY,
            at REAL NOT NULL,
            action TEXT NOT NULL,
            refs TEXT NOT NULL
        );
        CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
        INSERT INTO meta VALUES ('uid', json_quote(hex(randomblob(8))))
        """,
    )


MIGRATIONS: list[Migration] = [first_schema]
