"""What every job works on: the home, a conversation, their settings and their faults."""
