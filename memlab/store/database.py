"""A SQLite file that threads and processes share: created on first write, migrated, written under a file lock."""

import errno
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.store import holders
from memlab.store.files import stat
from memlab.store.locks import TIMEOUT, Lock

Migration = Callable[[sqlite3.Connection], None]

DEFAULT_PAGE_SIZE = 4096  # bytes, as in SQLite
EACH = "(SELECT value FROM json_each(?))"  # for `x IN {EACH}`, with a JSON list as the parameter


def run_script(db: sqlite3.Connection, script: str) -> None:
    """Run statements inside the open transaction, which `executescript` would commit."""
    for statement in script.split(";\n"):
        db.execute(statement)


def is_disk_full(error: BaseException) -> bool:
    """SQLite reports an I/O error, not a full disk, when it cannot make the index of its log."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_WRITE")


class Database:
    def __init__(
        self, path: Path, migrations: Sequence[Migration], lock_path: Path, page_size: int = DEFAULT_PAGE_SIZE
    ) -> None:
        """`page_size` is in bytes, and applies to a new file."""
        self.path = path
        self._page_size = page_size
        self._migrations = migrations
        self._lock = Lock(lock_path)
        self._mutex = threading.RLock()  # always taken after the file lock, never before it
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._was_let_go = False

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        """Run a query. A database that does not exist yet has no rows, and reading does not create it."""
        while True:
            with self._mutex:
                if self._connection:
                    return self._connection.execute(sql, parameters).fetchall()
                if stat(self.path) is None:
                    return []
                if self._open_if_current():
                    continue
            with self.locked():
                self._migrate()

    def value(self, sql: str, *parameters: object) -> Any:
        """Return the first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        if not rows:
            return None
        return rows[0][0]

    def peek(self, sql: str, *parameters: object) -> list[Any]:
        """Run one query and leave the database closed, for a caller that goes through many.

        Without a log nobody has it open, so it is read as immutable: making and removing a log costs more than a query.
        """
        if stat(self.path) and not stat(f"{self.path}-wal"):
            with closing(sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)) as db:
                if self._version(db) == len(self._migrations):
                    return db.execute(sql, parameters).fetchall()
        with closing(self):
            return self.rows(sql, *parameters)

    @contextmanager
    def locked(self, timeout: float = TIMEOUT) -> Iterator[None]:
        """Hold the cross-process write lock. Re-entrant."""
        with self._lock.held(timeout), self._mutex:
            yield

    @contextmanager
    def write(self, timeout: float = TIMEOUT) -> Iterator[sqlite3.Connection]:
        """Open a transaction under the write lock. An inner use joins the outer transaction."""
        with self.locked(timeout):
            if self._connection and self.writing:
                yield self._connection
                return
            self.refresh()
            db = self._connection or self._migrate()
            db.execute("BEGIN IMMEDIATE")
            with db:
                self._version(db)
                yield db

    @property
    def writing(self) -> bool:
        """Whether a transaction is open. Ask under the lock."""
        return bool(self._connection and self._connection.in_transaction)

    def refresh(self) -> bool:
        """Let go of a file that another process has deleted or replaced. Say whether that has happened."""
        if self._connection:
            found = stat(self.path)
            if found is None or found.st_ino != self._inode:
                self._let_go()
        was_let_go = self._was_let_go
        self._was_let_go = False
        return was_let_go

    def scrub(self) -> None:
        """Rewrite the file and empty its log, so that deleted rows leave no bytes behind."""
        with self.locked():
            self.rows("VACUUM")
            self.rows(f"PRAGMA busy_timeout = {TIMEOUT * 1000:.0f}")
            busy = self.value("PRAGMA wal_checkpoint(TRUNCATE)")  # reports a reader in the way without raising
            self.close()
        if busy:
            raise MemlabError("store_busy", tr("Another process is still reading {path}. Try again.", path=self.path))

    def close(self) -> None:
        with self._mutex:
            if self._connection:
                self._connection.close()
                self._connection = None
                holders.release(self._let_go)

    def _let_go(self) -> None:
        with self._mutex:
            self.close()
            self._was_let_go = True

    def _connect(self) -> sqlite3.Connection:
        self._inode = self.path.stat().st_ino
        return sqlite3.connect(self.path, timeout=0.25, isolation_level=None, check_same_thread=False)

    def _version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._migrations):
            message = tr(
                "{path} was written by a newer memlab (format {found}; this one knows {known}) and is left untouched. "
                "Restart the host or upgrade memlab; after a roll back, see INSTALL.md.",
                path=self.path,
                found=version,
                known=len(self._migrations),
            )
            raise MemlabError("store_too_new", message)
        return version

    def _open_if_current(self) -> bool:
        db = self._connect()
        try:
            if self._version(db) == len(self._migrations):
                db.execute("PRAGMA synchronous = NORMAL")
                self._connection = db
                holders.hold(self.path, self._let_go)
        finally:
            if self._connection is not db:
                db.close()
        return self._connection is db

    def _migrate(self) -> sqlite3.Connection:
        """Create or upgrade the file, and open it. The caller holds the lock."""
        found = stat(self.path)
        if found is None:
            self.path.touch(mode=0o600)
        elif not found.st_size:  # SQLite takes it for a new database, so `doctor` needs this sign of the loss
            Path(f"{self.path}-emptied").touch(mode=0o600)
        while not (self._connection or self._open_if_current()):
            with closing(self._connect()) as db:
                version = self._version(db)
                if version:
                    with closing(sqlite3.connect(self.path.with_suffix(f".v{version}.kept"))) as copy:
                        db.backup(copy)
                db.execute(f"PRAGMA page_size = {self._page_size}")
                db.execute("PRAGMA synchronous = NORMAL")
                db.execute("PRAGMA journal_mode = WAL")
                db.execute("BEGIN IMMEDIATE")
                with db:
                    for migration in self._migrations[version:]:
                        migration(db)
                    db.execute(f"PRAGMA user_version = {len(self._migrations)}")
        assert self._connection
        return self._connection
