"""Claude Code: hooks come as MCP calls, and the transcript fills in what they do not carry."""

from host_adapters.claude_code.adapter import ClaudeCode

__all__ = ["ClaudeCode"]
