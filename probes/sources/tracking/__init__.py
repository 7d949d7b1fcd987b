"""Follows objects from event to event. It reads nothing itself."""
