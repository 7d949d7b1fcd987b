import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import partial
from html import unescape

from lab.waiting import wait_for
from tests.commands import paste


def each(scenarios, act):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda scenario: getattr(scenario, act)(), scenarios.values()))


def wait_until_watched_for(service, seconds):
    def evidence_at():
        (cluster,) = service.items("clusters")
        return cluster["evidence_at"] and datetime.fromisoformat(cluster["evidence_at"]).timestamp()

    first = wait_for(evidence_at, "a first look", 120, 0.5)
    wait_for(lambda: evidence_at() >= first + seconds, "later looks", 120, 0.5)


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


def diagnoses(service, faults, seen):
    """The subjects by ID; those of a fault's namespace as they stood when it was diagnosed, which may not last."""
    kept = {}

    def are_all_diagnosed(subjects):
        keep_diagnosed(faults, subjects, kept)
        return all(fault.subject_id() in kept for fault in faults.values())

    return look_until(service, are_all_diagnosed, seen) | kept


def keep_diagnosed(faults, subjects, kept):
    for name, fault in faults.items():
        if fault.subject_id() not in kept and fault.is_diagnosed(subjects.get(fault.subject_id(), {})):
            kept |= {key: each for key, each in subjects.items() if key == fault.subject_id() or f"/{name}/" in key}


def is_settled(faults, healthy):
    def settled(subjects):
        cleared = not any(subjects.get(fault.subject_id(), {}).get("restart") for fault in faults.values())
        return cleared and all(subjects.get(s.subject_id(), {}).get("status", "") == s.settles_as for s in healthy)

    return settled


def alarms_about(name, seen):
    own = (subject for subject in seen if any(part.split(".")[:2].count(name) for part in subject["id"].split("/")))
    return [subject for subject in own if subject["status"] in ("failing", "degraded") or subject["restart"]]


def steps_on(page):
    """Each one's kind, whether it is done, its text and its command."""
    remedy = page.partition('<section id="remedy">')[2].partition("</section>")[0]
    found = re.findall(
        r'<li class="(\w+)( done)?"><span class="who">.*?</span> ([^<]*)(?:<div.*?<code>(.*?)</code>)?', remedy
    )
    return [(kind, bool(done), unescape(text), unescape(command)) for kind, done, text, command in found]


def follow_remedy(lab, service, fault):
    """Takes each step on the live page, which is read again after each. Returns the commands that failed.

    A restart and the way out of a deadlock must cure it alone. Any other fault needs a person, which `mend` stands for.
    """
    taken, failed, address = set(), [], f"/subjects/{fault.subject_id()}"
    is_deadlock = "startup-deadlock" in fault.checks

    def left():
        return [step for step in steps_on(service.text(address)) if not step[1] and step[2] not in taken]

    if fault.restart_verdict == "helps":  # a verdict lapses while a busy machine leaves a log unread
        with suppress(TimeoutError):
            wait_for(lambda: any("delete pod" in command for *_, command in left()), "the advice to restart", 60, 1)
    while steps := left():
        kind, _, text, command = steps[0]
        taken.add(text)
        if kind == "manual":
            continue
        # What would destroy the scenario, or is only a last resort, is tried and not done.
        is_drastic = re.search(r"delete (validating|apiservice)|finalizers", command) or text.startswith(
            "If that shows"
        )
        done = paste(lab, f"cd {lab.directory} && {command}{' --dry-run=server' if is_drastic else ''}")
        failed += [(command, done.stderr)] if done.returncode and "logs" not in command.split() else []
        if is_deadlock and "rollout status" in command:
            wait_for(
                lambda text=text: text not in [s[2] for s in steps_on(service.text(address)) if not s[1]], text, 120, 1
            )
        if "delete pod" in command and not is_drastic:
            break
    if not (is_deadlock or fault.restart_verdict == "helps"):
        fault.mend()
    return failed


def follow_remedies(lab, service, faults):
    with ThreadPoolExecutor(6) as pool:
        in_order = sorted(faults.values(), key=lambda fault: "startup-deadlock" not in fault.checks)
        return [failure for failed in pool.map(partial(follow_remedy, lab, service), in_order) for failure in failed]
