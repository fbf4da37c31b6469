"""OpenCode: a plugin sends each session's new messages, and rewrites each request as the answer says."""

from host_adapters.opencode.adapter import OpenCode

__all__ = ["OpenCode"]
