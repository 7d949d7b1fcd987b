"""From deleting a webhook's Service to `pending` in an open browser, and to Prometheus' first pending alert."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import finish, percentile, serving, target
from benchmarks.rival import prometheus_stack
from lab import manifests
from lab.browser import firefox
from lab.cluster import Lab
from lab.roles import install_default_role
from lab.scenarios.extensions import WebhookDown
from lab.waiting import wait_for

TRIALS = 20
APART = 3.7  # seconds, so that the trials fall on every phase of both intervals
_WATCH_PAGE = """
window.seen = {};
new MutationObserver(() => {
  for (const link of document.querySelectorAll("#pending a"))
    window.seen[link.textContent.split("/")[2]] ??= Date.now() / 1000;
}).observe(document.body, { subtree: true, childList: true, characterData: true });
"""

with Lab() as lab, ThreadPoolExecutor(4) as pool:
    trials = [WebhookDown(lab.api, f"trial-{n}") for n in range(TRIALS)]
    list(pool.map(WebhookDown.prepare, trials))
    with (
        serving(f"--kubeconfig={install_default_role(lab)}") as service,
        prometheus_stack(lab, [trial.namespace for trial in trials]) as (prometheus, _),
        firefox() as browser,
    ):
        wait_for(lambda: service.status("/healthz?strict") == 200, "a healthy cluster")
        browser.get(service.url)
        browser.execute_script(_WATCH_PAGE)
        time.sleep(25)
        struck: dict[str, float] = {}
        theirs: dict[str, float] = {}

        def poll_prometheus(seconds: float) -> None:
            deadline = time.time() + seconds
            while time.time() < deadline:
                for alert in prometheus.get("/api/v1/alerts")["data"]["alerts"]:
                    if (namespace := alert["labels"].get("namespace")) in struck:
                        theirs.setdefault(namespace, time.time() - struck[namespace])
                time.sleep(0.1)

        for trial in trials:
            struck[trial.namespace] = time.time()
            lab.api.delete(manifests.service("webhook", trial.namespace, ""))
            poll_prometheus(APART)
        poll_prometheus(30)
        seen = browser.execute_script("return window.seen")

ours, rival = [seen[namespace] - at for namespace, at in struck.items()], [theirs[namespace] for namespace in struck]
print(f"Median: {percentile(ours, 0.5):.2f} s against {percentile(rival, 0.5):.1f} s")
print(f"The Prometheus stack's p95: {percentile(rival, 0.95):.1f} s")
target("Fault to pending in the browser, p95", percentile(ours, 0.95), " s", most=2)
target("Sooner than the Prometheus stack, at p95", percentile(rival, 0.95) / percentile(ours, 0.95), "×", least=5)
finish()
