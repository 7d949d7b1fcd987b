"""A real operator that refreshes its objects on a timer, and has no profile, under the chart's role."""

import asyncio

from lab.roles import install_default_role
from lab.scenarios.stalls import LostTimers
from tests.clients import subject_of, until, watcher

NAMES = [f"secret-{number}" for number in range(5)]


async def stop_its_timers(kubeconfig, scenario):
    def subject(report):
        return subject_of(report, scenario.subject_id())

    def keeps_its_pace(_):
        progress = watching.evidence.progress.get(f"widgets.{scenario.group}")
        return progress and progress.heartbeats.kept_since

    async with watcher(kubeconfig, holds={"objects-overdue": "4s"}) as watching:
        reports = watching.reports()
        await until(reports, keeps_its_pace, timeout=180)
        learned_at = keeps_its_pace(None)
        before = await until(reports, lambda report: keeps_its_pace(report) > learned_at + 5)
        await asyncio.to_thread(scenario.strike)
        during = await until(reports, lambda report: subject(report).status == "failing")
        await asyncio.to_thread(scenario.mend)
        await until(reports, lambda report: subject(report).status == "healthy")
        return subject(before), subject(during)


def test_its_objects_show_that_its_timers_have_stopped(lab):
    scenario = LostTimers(lab.api)
    scenario.run_working_operator()
    lab.api.apply(*(scenario.widget(name, interval="8s") for name in NAMES))
    before, during = asyncio.run(stop_its_timers(install_default_role(lab), scenario))
    assert (before.status, before.findings, during.reason) == ("healthy", (), "objects-overdue")
    assert "has stopped refreshing" in during.summary
