from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from lab.waiting import wait_for


def each(scenarios, act):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda scenario: getattr(scenario, act)(), scenarios.values()))


def look_until(service, done, seen):
    """The subjects by ID, once `done` holds of them or time is up: each test says what it lacks."""
    subjects = {}

    def look():
        subjects.clear()
        subjects.update({subject["id"]: subject for subject in service.items("subjects")})
        seen.extend(subjects.values())
        return done(subjects)

    with suppress(TimeoutError):
        wait_for(look, "every scenario", 150, every=2)
    return subjects


def are_diagnosed(faults):
    return lambda subjects: all(fault.is_diagnosed(subjects.get(fault.subject_id(), {})) for fault in faults.values())


def is_settled(faults, healthy):
    def settled(subjects):
        cleared = not any(subjects.get(fault.subject_id(), {}).get("restart") for fault in faults.values())
        return cleared and all(subjects.get(s.subject_id(), {}).get("status", "") == s.settles_as for s in healthy)

    return settled


def alarms_about(name, seen):
    own = (subject for subject in seen if any(part.split(".")[:2].count(name) for part in subject["id"].split("/")))
    return [subject for subject in own if subject["status"] in ("failing", "degraded") or subject["restart"]]
