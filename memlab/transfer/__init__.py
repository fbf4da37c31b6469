"""Whole conversations in and out of the data folder: export, adopt and import."""
