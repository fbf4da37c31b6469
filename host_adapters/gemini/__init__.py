"""Gemini CLI: it starts `memlab hook` for each event, and only its transcript shows what was compressed."""

from host_adapters.gemini.adapter import Gemini

__all__ = ["Gemini"]
