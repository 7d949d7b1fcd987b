"""A stand-in kubelet: runs each container as a process on a loopback address of its own."""
