"""Turns text that a pod gave us into typed facts. No I/O."""
