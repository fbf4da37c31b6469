"""Qwen Code: its hooks bring prompts and results, and its chat file the rest."""

from host_adapters.qwen.adapter import Qwen

__all__ = ["Qwen"]
