"""The checks of `memlab doctor`."""

from memlab.cli.checkup.data import examine

__all__ = ["examine"]
