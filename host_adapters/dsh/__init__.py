"""DeepSeek Harness 0.2. Its plugin is in hooks/dsh."""

from host_adapters.dsh.adapter import Dsh

__all__ = ["Dsh"]
