import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import partial
from html import unescape
from typing import NamedTuple

from lab import manifests as m
from lab.service import fetch
from lab.waiting import wait_for
from tests.commands import paste


def each(scenarios, act):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda scenario: getattr(scenario, act)(), scenarios.values()))


def wait_until_watched_for(service, seconds):
    def evidence_at():
        times = [cluster["evidence_at"] for cluster in service.items("clusters")]
        return times and all(times) and min(map(datetime.fromisoformat, times)).timestamp()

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


class Printed(NamedTuple):
    kind: str
    done: bool
    text: str
    command: str
    undo: str


def steps_on(page):
    remedy, steps = page.partition('<section id="remedy">')[2].partition("</section>")[0], []
    for kind, done, text, rest in re.findall(r'(?s)<li class="(\w+)( done)?".*?</span> ([^<]*)(.*?)</li>', remedy):
        parts = (re.search("<code>(.*?)</code>", part) for part in rest.partition('class="undo"')[::2])
        steps.append(Printed(kind, bool(done), unescape(text.strip()), *(unescape(p[1]) if p else "" for p in parts)))
    return steps


def follow_remedy(lab, service, fault):
    """Pastes each command of the live page, which is read again after each. Returns those that failed.

    Where they must cure it alone, nothing else is done. Elsewhere each is undone, and `mend` stands for a person.
    """
    taken, failed, address = set(), [], f"/subjects/{fault.subject_id()}"
    is_deadlock, changes = "startup-deadlock" in fault.checks, []

    def page():
        """A request that a busy server sheds has no steps, which must not pass for the end of them."""
        response = fetch(service.url + address, headers=service.headers)
        return response and response.status != 503 and response.data.decode()

    def left():
        steps = steps_on(wait_for(page, "its page", 60, 1))
        return [step for step in steps if not step.done and step.text not in taken]

    def run(command):
        done = paste(lab, command)
        failed.extend([(command, done.stderr)] if done.returncode and "--tail=50" not in command else [])

    if fault.restart_verdict == "helps":  # a verdict lapses while a busy machine leaves a log unread
        with suppress(TimeoutError):
            wait_for(lambda: any("delete pod" in step.command for step in left()), "the advice to restart", 60, 1)

    def next_steps():
        if fault.last_refusal and not any(fault.last_refusal in text for text in taken):
            wait_for(left, "its next refusal", 120, 1)
        elif fault.is_cured_by_commands and "forbidden" in fault.checks and not changes:
            with suppress(TimeoutError):  # a container that has just restarted has yet to be refused
                wait_for(left, "the grant", 30, 1)
        return left()

    while steps := next_steps():
        taken.add((step := steps[0]).text)
        if step.undo and fault.namespace not in step.command:
            continue  # it mends another scenario, which shares the blame
        if step.kind == "manual" and "creates the ConfigMap" in step.text and not fault.is_cured_by_commands:
            wait_for(lambda: lab.api.accepts(m.configmap("settings", fault.namespace)), "the ConfigMap")
        elif step.command:
            run(step.command)
            changes += [step] if step.undo else []
        if step.undo and not (is_deadlock or fault.is_cured_by_commands):
            run(step.undo)
        if is_deadlock and "rollout status" in step.command:
            wait_for(lambda s=step: s not in steps_on(service.text(address)), step.text, 120, 1)
        if "delete pod" in step.command:
            break
    if not (is_deadlock or fault.is_cured_by_commands):
        fault.mend()
    return failed


def follow_remedies(lab, service, faults):
    with ThreadPoolExecutor(16) as pool:
        in_order = sorted(faults.values(), key=lambda fault: "startup-deadlock" not in fault.checks)
        return [failure for failed in pool.map(partial(follow_remedy, lab, service), in_order) for failure in failed]
