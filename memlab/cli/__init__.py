"""The command line for people. Nothing else imports click or rich."""

from memlab.cli.program import cli, main

__all__ = ["cli", "main"]
