"""From a host's events to stored records."""
