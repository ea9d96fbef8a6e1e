"""The SQLite database that holds all that a bot must remember, in a file or in memory."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError

FORMAT = 1
_APPLICATION = int.from_bytes(b"PPOb", "big")  # tells our files from other programs'
_LOCKED_SECONDS = 5.0  # for which it waits for another program's write
_MOST_PAGES = 2**19  # of 4 KiB, so that no flood of messages fills the disk
_TABLES = (
    # The default back end's. Each write takes the next revision, so others can catch up.
    """CREATE TABLE bookings (
        reference TEXT PRIMARY KEY, service TEXT NOT NULL, details TEXT NOT NULL,
        places INTEGER NOT NULL, is_cancelled INTEGER NOT NULL, user TEXT,
        made TEXT NOT NULL, changed TEXT NOT NULL, revision INTEGER NOT NULL UNIQUE)""",
    # What it answered to each transaction's key.
    "CREATE TABLE answers (key TEXT PRIMARY KEY, rows TEXT NOT NULL)",
    # Transactions that a caller's back end has been sent, and has not answered.
    "CREATE TABLE unanswered (key TEXT PRIMARY KEY, user TEXT)",
    # Each user's bookings, with any back end. One that is cancelled is NULL.
    """CREATE TABLE ledger (
        user TEXT NOT NULL, service TEXT NOT NULL, reference TEXT NOT NULL, booking TEXT,
        PRIMARY KEY (user, service, reference))""",
    # The server's.
    "CREATE TABLE conversations (user TEXT PRIMARY KEY, active REAL NOT NULL, body TEXT NOT NULL)",
    "CREATE INDEX conversations_by_age ON conversations (active)",
)


class StoreError(InputError):
    """The store cannot be read or written. What was being written is undone."""


class _Thread(threading.local):
    is_in_transaction = False


class Store:
    """One connection, at which threads take turns. Several processes may open one file."""

    def __init__(self, path: Path | None = None) -> None:
        """Open a file, and make it if there is none. Without a path, the store is in memory."""
        self.path = path
        self.undone = 0  # transactions; what was read in one of those may never have been
        self._lock, self._thread = threading.Lock(), _Thread()
        with self._explained():
            if path:
                with contextlib.suppress(FileExistsError):
                    path.touch(0o600, exist_ok=False)  # it holds what users have said
            self._db = sqlite3.connect(
                path.absolute() if path else ":memory:",
                _LOCKED_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            self._prepare()
        except StoreError:
            self.close()
            raise

    def _prepare(self) -> None:
        self.run("PRAGMA trusted_schema = OFF")
        if self._is_empty():
            with self.transaction():
                if self._is_empty():  # another process may have come first
                    marks = f"application_id = {_APPLICATION}", f"user_version = {FORMAT}"
                    for statement in *_TABLES, *(f"PRAGMA {mark}" for mark in marks):
                        self.run(statement)
        if self.run("PRAGMA application_id") != [(_APPLICATION,)]:
            raise StoreError(f"{self.path} is another program's database. Name another store.")
        if self.run("PRAGMA user_version") != [(FORMAT,)]:
            raise StoreError(f"A later ppo-tuner wrote the store {self.path}. Upgrade this one.")
        if self.run("PRAGMA quick_check(1)") != [("ok",)]:
            raise StoreError(f"The store {self.path} is damaged. Restore it from a copy.")
        if self.path:
            for setting in "journal_mode = WAL", "synchronous = FULL", "secure_delete = ON":
                self.run(f"PRAGMA {setting}")
            self.run(f"PRAGMA max_page_count = {_MOST_PAGES}")

    def _is_empty(self) -> bool:
        return not self.run("SELECT 1 FROM sqlite_master LIMIT 1")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StoreError(f"Cannot use the store {self.path}: {cause}.") from None

    def run(self, statement: str, *values: object) -> list[Any]:
        """Return the rows of one statement. Outside a transaction, it is one by itself."""
        turn = contextlib.nullcontext() if self._thread.is_in_transaction else self._lock
        with turn, self._explained():
            return self._db.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep all that is written inside, or none. One within another is part of that."""
        if self._thread.is_in_transaction:
            yield
            return
        with self._lock:
            self._thread.is_in_transaction, changes = True, self._db.total_changes
            try:
                self.run("BEGIN IMMEDIATE")
                yield
                self.run("COMMIT")
            except BaseException:
                if self._db.total_changes != changes:
                    self.undone += 1
                self._db.rollback()
                raise
            finally:
                self._thread.is_in_transaction = False

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Commit any transaction so far, and let other threads in while this one waits."""
        if not self._thread.is_in_transaction:
            yield
            return
        self.run("COMMIT")
        self._thread.is_in_transaction = False
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()
            self._thread.is_in_transaction = True
            self.run("BEGIN IMMEDIATE")
