"""An operator with controller-runtime's anatomy, metrics and log shapes, and switches for its known faults.

It stands in where no program on conda-forge or PyPI can show a fault. It really lists, watches, elects
and reconciles, and every API error that it logs is the API server's own.
"""

LEASE = "widget-operator-lock"
