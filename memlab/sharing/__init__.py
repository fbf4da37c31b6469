"""Recall across the conversations of a project, once the user shares them."""
