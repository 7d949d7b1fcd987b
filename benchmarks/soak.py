"""An hour of every healthy look-alike being stirred, at default timings: no false alarm, and nothing that grows."""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks.measure import family, finish, megabytes, percentile, serving_scenarios, target
from lab.cluster import Lab
from lab.scenarios import EVERY_LOOK_ALIKE, lulls

MINUTES = int(sys.argv[1]) if sys.argv[1:] else 60
dice = random.Random(1)

with ExitStack() as stack:
    lab = stack.enter_context(Lab())
    scenarios = [scenario(lab.api) for scenario in EVERY_LOOK_ALIKE.values()]
    service = stack.enter_context(serving_scenarios(lab, scenarios))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda scenario: scenario.prepare(), scenarios))
    everything, samples, stirs = family(service.process.pid), [], 0
    alarms: dict[str, str] = {}
    due = {scenario: time.monotonic() + dice.uniform(0, 60) for scenario in scenarios}
    deadline = time.monotonic() + 60 * MINUTES
    while time.monotonic() < deadline:
        for scenario in scenarios:
            if time.monotonic() > due[scenario]:
                scenario.stir()
                due[scenario], stirs = time.monotonic() + dice.uniform(40, 80), stirs + 1
        alarms |= {s["id"]: s["summary"] for s in service.items("subjects?restart=helps")}
        service.text("/")
        samples.append(
            (megabytes(everything), sum(p.num_threads() for p in everything), sum(p.num_fds() for p in everything))
        )
        time.sleep(3)
    transitions = service.items("transitions")
    alarms |= {t["subject"]: f"{t['to']} at {t['at']}" for t in transitions if t["to"] in ("failing", "degraded")}
    others = [t for t in transitions if t["to"] == "unknown" and t["from"]]
    idle = [scenario.subject_id() for scenario in scenarios if isinstance(scenario, lulls.LongIdle)]
    flaps = [t for t in transitions if t["subject"] in idle and t["from"] == "healthy"]
    roots = [incident["root"]["summary"] for incident in service.items("incidents")]

print(f"{MINUTES} minutes, {stirs} stirs, {len(transitions)} transitions.")
print(f"{len(others)} were to unknown. Incidents: {roots}")
target(f"False alarms {alarms or ''}", len(alarms), most=0)
target(f"Idle controllers that stopped being healthy {flaps or ''}", len(flaps), most=0)
sixth = len(samples) // 6
for column, name in enumerate(("Memory (MB)", "Threads", "File descriptors")):
    early, late = (
        percentile([sample[column] for sample in part], 0.5) for part in (samples[sixth : 2 * sixth], samples[-sixth:])
    )
    target(f"{name}, second sixth {early:.0f} → last sixth {late:.0f}", late / early, "×", most=1.1)
finish()
