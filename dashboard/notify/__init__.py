"""Notifications: owed in the outbox, routed, muted by silences, and delivered at least once."""
