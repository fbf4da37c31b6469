"""pi: an extension describes each request and rewrites it as the answer says, and the session's file is followed."""

from host_adapters.pi.adapter import Pi

__all__ = ["Pi"]
