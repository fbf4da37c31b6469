"""The user's notes and rules, and the inbox of what waits for their decision."""
