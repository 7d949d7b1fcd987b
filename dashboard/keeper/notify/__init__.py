"""Delivers what the outbox owes, at least once."""
