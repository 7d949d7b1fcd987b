"""Faults and healthy look-alikes, shared by the demo, the tests and the scorecard."""

from lab.scenarios import controllers, extensions, incidents, libraries, lookalikes, lulls, programs, stalls

FAULTS = {fault.name(): fault for fault in (*incidents.ALL, *controllers.ALL, *extensions.ALL, *programs.FAULTS)}
LOOK_ALIKES = {scenario.name(): scenario for scenario in (*lookalikes.ALL, *programs.LOOK_ALIKES)}

# With those that are tested in a cluster of their own, and those that only the benchmarks have time to build.
EVERY_FAULT = FAULTS | {fault.name(): fault for fault in (*stalls.ALL, *libraries.FAULTS)}
EVERY_LOOK_ALIKE = LOOK_ALIKES | {scenario.name(): scenario for scenario in (*lulls.ALL, *libraries.LOOK_ALIKES)}
