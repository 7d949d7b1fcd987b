"""The engine: collects evidence from a cluster and judges it."""
