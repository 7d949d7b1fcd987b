"""Would these manifests deadlock on this cluster? Reads, and writes nothing."""
