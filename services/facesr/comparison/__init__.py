"""Compares faces with a user's own reference photos."""
