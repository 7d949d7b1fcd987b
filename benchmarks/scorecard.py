"""The regression suite: the lab's own faults and look-alikes at default timings, beside the Prometheus stack.

Their truth is declared, where the trial's is measured. The rule is the trial's: right from the hold plus 30 s until
the mend, with one page. No operator's viewer role counts, since kubebuilder's scaffold publishes none.
"""

import json
import math
import re
import time
from collections import defaultdict
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from benchmarks.measure import finish, serving, target
from benchmarks.rival import prometheus_stack
from lab import images
from lab import manifests as m
from lab.cluster import Lab
from lab.receiver import Receiver
from lab.scenarios import EVERY_FAULT as FAULTS
from lab.scenarios import EVERY_LOOK_ALIKE as LOOK_ALIKES
from lab.scenarios import extensions, incidents, stalls
from lab.scenarios.base import Fault, LookAlike, Scenario, profiles
from lab.scenarios.controllers import DeadWatch
from lab.servers import Alertmanager
from lab.service import Service
from lab.trial.procedure import STAYS
from lab.trial.scoring import GRACE
from lab.trial.watching import install_as_documented
from probes.checks import CUSTOM, Role, check_of
from probes.config import Thresholds

PATIENCE = 660  # the longest hold is ten minutes
# A 401 must recur past its hold. client-go's reflector waits 0.8 s, then twice as long each time, and each wait may
# double by chance. So the wait that spans the hold's end can be the fifth, and the log is read an interval later.
LATEST_401 = 15 + 2 * 0.8 * 2**4 + 10
_WITH_WEBHOOK = (
    extensions.WebhookDown,
    extensions.WebhookOrphaned,
    stalls.Reviewing,
    incidents.ConversionDeadlock,
    incidents.AdmissionDeadlock,
)


@dataclass
class Score:
    fault: Fault
    struck_at: float = math.inf
    mended_at: float = math.inf
    verdict: str = "missed"
    lapses: int = 0  # looks at which it was due, and not right
    pages: int = 0
    detected: float = math.nan
    after_evidence: float = math.nan
    cleared: float = math.nan
    own_health: str = ""
    rival: str = ""

    @property
    def due_at(self) -> float:
        return self.struck_at + self.fault.begins_after + _hold(self.fault) + GRACE

    @property
    def is_right(self) -> bool:
        return self.verdict != "missed" and not self.lapses and self.pages == 1


class Referee:
    def __init__(self, service: Service, pager: Receiver, alertmanager: Alertmanager, scores: list[Score]) -> None:
        self.service, self.pager, self.alertmanager, self.scores = service, pager, alertmanager, scores
        self.false_alarms: dict[str, str] = {}
        self.rival_false_alarms: dict[str, set[str]] = defaultdict(set)

    def look(self) -> None:
        subjects, now = {subject["id"]: subject for subject in self.service.items("subjects")}, time.time()
        alerts = [alert for alert in self.alertmanager.alerts() if "namespace" in alert["labels"]]
        pages = [page for page in self.pager.accepted if page["status"] == "firing"]
        for score in self.scores:
            subject = subjects.get(score.fault.subject_id(), {})
            if now > score.mended_at and math.isnan(score.cleared) and not subject.get("restart"):
                score.cleared = now - score.mended_at
            if score.struck_at < now < score.mended_at:
                self._judge(score, subject, alerts, now)
                score.pages = sum(score.fault.subject_id() in page["subjects"] for page in pages)
        for key, subject in subjects.items():
            alarming = subject["status"] in ("failing", "degraded")
            if alarming and LOOK_ALIKES.keys() & re.split("[/.]", key):
                self.false_alarms.setdefault(key, f"{time.strftime('%X')} {subject['summary']}")
        for labels in (alert["labels"] for alert in alerts if alert["labels"]["namespace"] in LOOK_ALIKES):
            self.rival_false_alarms[labels["namespace"]].add(labels["alertname"])

    def _judge(self, score: Score, subject: dict[str, Any], alerts: list[dict[str, Any]], now: float) -> None:
        score.lapses += now > score.due_at and not score.fault.is_diagnosed(subject)
        if score.verdict == "missed" and score.fault.is_diagnosed(subject):
            since = min(_time(f["since"]) for f in subject["findings"] if f["check"] in score.fault.checks)
            score.verdict, score.own_health = f"{subject['status']}, {subject['restart']}", score.fault.own_health()
            score.detected, score.after_evidence = now - score.struck_at, now - max(since, score.struck_at)
        if own := [alert for alert in alerts if alert["labels"]["namespace"] == score.fault.namespace]:
            score.rival = score.rival or f"{own[0]['labels']['alertname']} in {now - score.struck_at:.0f} s"


def _hold(fault: Fault) -> float:
    if isinstance(fault, DeadWatch | stalls.CacheLags):
        return Thresholds().silent_watch
    return 0 if fault.checks[0].startswith(CUSTOM) else check_of(fault.checks[0]).hold


def _time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def play(referee: Referee, scores: list[Score], healthy: list[LookAlike], patience: float, pool: Executor) -> None:
    for score in scores:
        score.struck_at = time.time()
        pool.submit(score.fault.strike)
        time.sleep(2)  # so that the lab's own two cores are not what is measured
        referee.look()
    stirred_at, unstirred, deadline = 0.0, [], time.time() + patience
    last_due = max(score.due_at for score in scores) + STAYS
    while time.time() < last_due or (time.time() < deadline and not all(score.rival for score in scores)):
        if time.time() - stirred_at > 200:
            stirred_at, unstirred = time.time(), list(healthy)
        if unstirred:  # one a second, again for the lab's two cores
            pool.submit(unstirred.pop().stir)
        referee.look()
        time.sleep(1)
    for score in scores:
        score.mended_at = time.time()
        score.fault.mend()
        time.sleep(1)
        referee.look()
    deadline = time.time() + 180
    while any(math.isnan(score.cleared) for score in scores) and time.time() < deadline:
        referee.look()
        time.sleep(1)


def serving_with_stock_rights(lab: Lab, scenarios: list[Scenario], pager: Receiver) -> AbstractContextManager[Service]:
    config, receivers = lab.directory / "config.yaml", [{"name": "pager", "webhook": pager.url}]
    config.write_text(json.dumps({"controllers": profiles(scenarios), "notify": {"receivers": receivers}}))
    kubeconfig = install_as_documented(lab)
    lab.api.delete(m.manifest(f"{m.RBAC}/v1", "ClusterRoleBinding", "kubevitals-viewer"))
    return serving(f"--kubeconfig={kubeconfig}", f"--config={config}")


def main() -> None:
    with Lab() as lab, ThreadPoolExecutor(4) as pool:
        for command in images.COMMANDS.values():
            command()
        scores = [Score(fault(lab.api)) for fault in FAULTS.values()]
        healthy = [scenario(lab.api) for scenario in LOOK_ALIKES.values()]
        everything = [*(score.fault for score in scores), *healthy]
        list(pool.map(lambda scenario: scenario.prepare(), everything))
        # The rival is told of every webhook beforehand, and so alerts on those that do not exist yet.
        webhooks = [s.fault.namespace for s in scores if isinstance(s.fault, _WITH_WEBHOOK)]
        webhooks += ["webhook-rolling-update", "knative-certificate", "strict-policy"]
        with (
            Receiver() as pager,
            serving_with_stock_rights(lab, everything, pager) as service,
            prometheus_stack(lab, webhooks) as (_, alertmanager),
        ):
            referee = Referee(service, pager, alertmanager, scores)
            time.sleep(15)
            for spreads, patience in ((False, PATIENCE), (True, 90)):
                chosen = [score for score in scores if score.fault.spreads == spreads]
                chosen.sort(key=lambda score: score.fault.namespace not in webhooks)
                play(referee, chosen, healthy, patience, pool)
    report(referee)


def report(referee: Referee) -> None:
    scores = referee.scores
    print(
        "| Scenario | Checks | Status, restart | Lapses | Pages | Detected (s) | From evidence (s) "
        "| Cleared (s) | Own endpoint | Prometheus stack |"
    )
    print("|---|---|---|--:|--:|--:|--:|--:|---|---|")
    for s in scores:
        times = " | ".join(f"{seconds:.0f}" for seconds in (s.detected, s.after_evidence, s.cleared))
        print(
            f"| {s.fault.name()} | {', '.join(s.fault.checks)} | {s.verdict} | {s.lapses} | {s.pages} | {times} "
            f"| {s.own_health} | {s.rival or 'missed'} |"
        )
    print(f"\nOf {len(scores)} faults, own endpoints show {sum(s.own_health != '200' for s in scores)}", end="")
    print(f" and the Prometheus stack {sum(bool(s.rival) for s in scores)}.")
    undecided = sum(s.verdict.endswith("unknown") for s in scores)
    decided = sum(s.verdict != "missed" for s in scores) - undecided
    print(f"We say whether a restart would help for {decided}, and `unknown` for {undecided}.")
    print(f"Their false alarms: {dict(referee.rival_false_alarms)}. Ours: {referee.false_alarms}.")
    rejected = [s for s in scores if "unauthorized" in s.fault.checks]
    quick = [s for s in scores if _hold(s.fault) == 15 and s not in rejected]
    past_hold = [s.detected - s.fault.begins_after - _hold(s.fault) for s in scores if type(s.fault) in stalls.ALL]
    with_cause = [s for s in scores if any(check_of(check).role != Role.SYMPTOM for check in s.fault.checks)]
    print(f"A cause is expected of {len(with_cause)}, and only a symptom of the rest.")
    target("Faults right until the mend, with one page", sum(s.is_right for s in scores), least=len(scores))
    target("Faults cleared", sum(not math.isnan(s.cleared) for s in scores), least=len(scores))
    target(
        "Slowest fault with a 15 s hold, from its first evidence", max(s.after_evidence for s in quick), " s", most=30
    )
    target("A rejected credential, from the same", max(s.after_evidence for s in rejected), " s", most=LATEST_401)
    target("Slowest silent stall, past its hold", max(past_hold), " s", most=30)
    target("False alarms", len(referee.false_alarms), most=0)


main()
finish()
