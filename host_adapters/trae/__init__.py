"""TRAE, built from its documentation. It has not been run."""

from host_adapters.trae.adapter import Trae

__all__ = ["Trae"]
