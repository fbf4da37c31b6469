"""The hosts that memlab knows. This package is the plugin that the entry point names."""

from host_adapters.common.plugin import memlab_hosts

__all__ = ["memlab_hosts"]
