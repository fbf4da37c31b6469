"""What happens between a step's ingest and the model's request."""
