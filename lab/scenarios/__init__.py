"""Faults and healthy look-alikes, shared by the demo, the tests and the scorecard."""

from lab.scenarios import controllers, extensions, incidents, lookalikes

FAULTS = {fault.name(): fault for fault in (*incidents.ALL, *controllers.ALL, *extensions.ALL)}
LOOK_ALIKES = {scenario.name(): scenario for scenario in lookalikes.ALL}
