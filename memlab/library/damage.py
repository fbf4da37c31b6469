"""Tells damage to one of a book's databases, which is then made again, from a failure that may pass."""

import sqlite3


def is_damage(error: sqlite3.Error) -> bool:
    name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")  # a text that cannot be decoded has none
    return name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR"))
