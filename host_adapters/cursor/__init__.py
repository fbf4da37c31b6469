"""Cursor, built from its documentation. It has not been run."""

from host_adapters.cursor.adapter import Cursor

__all__ = ["Cursor"]
