"""What lies on disk. Knows nothing of settings, hosts or ranking."""
