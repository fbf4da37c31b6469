"""Shares projects between machines and people, through storage that they already have. See docs/sync.md."""
