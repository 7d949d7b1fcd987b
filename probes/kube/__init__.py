"""Talking to an API server, and the few fields of its objects that are decoded."""
