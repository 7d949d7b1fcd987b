"""A real leader with nothing to do, whose answers from the API server come late, under the chart's role."""

import asyncio
import time

from lab.cluster import Lab
from lab.roles import install_default_role
from lab.trial.command import OWN_OPERATORS
from lab.trial.release import Release
from lab.trial.spec import Operator
from probes.sources.renewals import Renewals
from tests.clients import subject_of, until, watcher

CONTROLLER = "lab/controller/widget-system/widget-controller-manager"


async def slow_it_down(kubeconfig, workload):
    async with watcher(kubeconfig, holds={"requests-slow": "6s"}) as watching:
        reports = watching.reports()
        await anext(reports)
        (renewals,) = (each for each in watching.collector.connection.sources if isinstance(each, Renewals))
        before = await until(
            reports, lambda _: any(p.is_known for key, p in renewals.pulses.items() if "widget" in key)
        )
        await asyncio.to_thread(workload.slow_api, 2.5)
        during = await until(reports, lambda report: subject_of(report, CONTROLLER).status == "degraded")
        await asyncio.to_thread(workload.mend)
        after = await until(reports, lambda report: subject_of(report, CONTROLLER).status != "degraded")
        return [subject_of(report, CONTROLLER).findings for report in (before, during, after)]


def test_its_lease_shows_that_its_requests_are_slow():
    operator = Operator(OWN_OPERATORS / "widget-operator/trial.yaml")
    with Lab(images=operator.images()) as lab:
        release = Release(lab, operator, time.sleep)
        release.install(foreign=())
        before, (found,), after = asyncio.run(slow_it_down(install_default_role(lab), release.workload))
    assert (before, found.check, found.proof[0].source, after) == ((), "requests-slow", "lease", ())
