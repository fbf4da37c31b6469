"""Reads each kind of document into sections. A parser is imported when the first file of its kind is read."""
