"""The scorecard's storms: how often people are paged for one cause, by kubevitals and by Alertmanager."""

import json
import time
from collections.abc import Sequence
from contextlib import ExitStack

from benchmarks.measure import finish, serving, target
from benchmarks.rival import prometheus_stack
from lab.cluster import Lab
from lab.receiver import Receiver
from lab.roles import install_default_role
from lab.scenarios import storms
from lab.waiting import wait_for

WATCHED_FOR = 180  # seconds from the strike
GROUPINGS = ("namespace", "alertname")


def pages(receiver: Receiver, storm: storms.Storm) -> int:
    firing = (each for each in receiver.accepted if each.get("status", "firing") == "firing")
    return sum(storm.namespace in json.dumps(each) and each.get("type") != "success" for each in firing)


def weather(kinds: Sequence[type[storms.Storm]], size: int = 0, clusters: Sequence[str] = ("lab",)) -> list[int]:
    """Prints a row for each, and returns our pages to people. No rate limit is at work."""
    with ExitStack() as stack:
        lab = stack.enter_context(Lab())
        people, program, *rivals = (stack.enter_context(Receiver()) for _ in range(2 + len(GROUPINGS)))
        scenarios = [kind(lab.api, size) for kind in kinds]
        for storm in scenarios:
            storm.prepare()
        receivers = [
            {"name": "people", "apprise": people.url.replace("http", "json"), "rate_limit": 1000},
            {"name": "program", "webhook": program.url},
        ]
        access = {"kubeconfig": str(install_default_role(lab)), "context": "lab"}
        settings = {"clusters": [{"name": name, **access} for name in clusters], "notify": {"receivers": receivers}}
        (config := lab.directory / "storms.yaml").write_text(json.dumps(settings))
        service = stack.enter_context(serving(f"--config={config}"))
        webhooks = [storm.namespace for storm in scenarios if isinstance(storm, storms.ServiceDeleted)]
        hooks = {label: rival.url for label, rival in zip(GROUPINGS, rivals, strict=True)}
        stack.enter_context(prometheus_stack(lab, webhooks, hooks, clusters))
        wait_for(lambda: service.status("/healthz") == 200, "a first look", 180, 1)
        time.sleep(25)  # two more looks by each side
        for storm in scenarios:
            storm.strike()
        time.sleep(WATCHED_FOR)
        for storm in scenarios:
            own = [each for each in service.items("incidents") if storm.namespace in each["root"]["subject"]]
            roots, reach = {each["root"]["check"] for each in own}, sum(len(each["subjects"]) for each in own)
            counts = " | ".join(str(pages(receiver, storm)) for receiver in (people, program, *rivals))
            print(f"| {storm.name()} | {len(clusters)} | {reach} | {', '.join(roots)} | {counts} |", flush=True)
        return [pages(people, storm) for storm in scenarios]


print("| Storm | Clusters | Subjects | Root | To people | To a webhook | Alertmanager by namespace | By alertname |")
print("|---|--:|--:|---|--:|--:|--:|--:|")
counted = [
    *weather([storms.ServiceDeleted, storms.PodSlow, storms.NamespaceDeleted, storms.GroupDeleted]),
    *weather([storms.NodeLost]),
    *weather([storms.ServiceDeleted], 1, [f"edge-{n}" for n in range(10)]),
]
target("Storms with other than one page to people", sum(number != 1 for number in counted), most=0)
finish()
