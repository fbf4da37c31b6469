"""Carries out each command and words its result. A command loads only its own module."""
