"""A real Kubernetes control plane with staged faults, for the demo, tests and benchmarks."""
