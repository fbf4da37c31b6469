"""Knows which version of a file each read saw, and marks recalled content whose file has changed."""
