"""The demo's operator, which needs no compiler. It imitates controller-runtime, so no test rests on it."""
