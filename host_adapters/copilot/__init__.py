"""GitHub Copilot CLI: its hooks name no ids, so most of what is stored comes from its event log."""

from host_adapters.copilot.adapter import Copilot

__all__ = ["Copilot"]
