"""Reads a session log from disk."""
