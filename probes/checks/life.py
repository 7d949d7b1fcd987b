"""A controller that works, dies, and works again."""

from probes.checks.answers import Answers, Confidence, Firing, check, critical_if
from probes.checks.causes import explained
from probes.model import Proof, Seat, Sign
from probes.parse.spells import RECONCILE_PAUSE
from probes.state.controller import Controller
from probes.state.restarts import DAY, IRREGULARITY, recent_deaths
from probes.state.signs.life import Death, death_of
from probes.text import span

AGAIN_AND_AGAIN = 3  # two deaths may be two accidents
LONGEST_BACK_OFF = 300  # seconds that a kubelet waits; after a longer pause, the node was away


@check(
    "restarting",
    "The controller keeps restarting or losing its Lease, and works in between.",
    Controller,
    every_container=True,
    sign=Sign.LIFE,
    hold=0,
    severity="warning",
    seat=Seat.CRASH,
    needs=("pod",),
)
def restarting(controller: Controller) -> Answers:
    now, containers = controller.cluster.now, [each for each in controller.containers if not each.leaving]
    deaths = [(death, each) for each in containers if (death := death_of(controller, each))]
    counts = [recent_deaths(each, controller.past_restarts) for _, each in deaths]
    times = sum(counts)
    # Replicas that take turns to lead also take turns to die.
    if (times if controller.seen.leases else max(counts, default=0)) >= AGAIN_AND_AGAIN:
        death, container = max(deaths, key=lambda each: each[0].at)
        age = now - min(each.created_at for _, each in deaths)
        usual = min(age * len(deaths) / times, DAY)
        # A few crashes when it was installed, and one now, are no pattern.
        is_a_pattern = death.lived <= IRREGULARITY * usual
        previous = container.seen.previous_log
        had_started = death.lived > container.grace or (previous and previous.synced_at)
        gets_going = had_started or (container.past_startup and now - container.started_at < IRREGULARITY * death.lived)
        # A kill from outside may come at any age, so one life says little of the next. The back-off sums them up.
        back_off = 0 if death.seat == Seat.CRASH else min(container.started_at - death.at, LONGEST_BACK_OFF)
        outlived_at = container.started_at + IRREGULARITY * min(max(death.lived, back_off, container.grace / 2), DAY)
        has_come_further = previous and not (previous.synced_at or previous.standing_by) and container.synced_at
        if not container.running or (now < outlived_at and not has_come_further):
            said = f" Its last error: {death.last_error}" if death.last_error else ""
            is_futile = _has_not_led_since_before(controller, death)
            effect = "and never runs long enough to become the leader" if is_futile else "which interrupts its work"
            symptom = Firing(
                container=container,
                since=death.at,
                severity=critical_if(is_futile),
                seat=death.seat,
                confidence=Confidence.SURE if is_a_pattern and gets_going else Confidence.RESIDUAL,
                summary=f"The controller keeps restarting, {effect}: {times} times so far. "
                f"Last time it {death.how}.{said}",
                proof=(Proof("pod", death.at, f"{container.pod_name} {death.how} after {span(death.lived)}"),),
                detail=container,
            )
            yield explained(controller, symptom, controller.why_it_died(container))
    for container in containers:
        for series in container.log.errors if container.log else ():
            is_lost_often = series.error.cause == "lease-lost" and series.count >= AGAIN_AND_AGAIN
            if is_lost_often and series.pause > container.grace / 2 and now - series.last_at <= RECONCILE_PAUSE:
                yield Firing(
                    about="lease",
                    container=container,
                    since=series.last_at,
                    seat=Seat.UNKNOWN,
                    summary="The controller keeps losing its Lease, which interrupts its work: "
                    f"{series.count} times so far.",
                    proof=(Proof("log", series.last_at, series.text),),
                    detail=container,
                )


def _has_not_led_since_before(controller: Controller, death: Death) -> bool:
    """Each container waits anew for the Lease to expire, so short lives can add up to no work at all."""
    renewals = [each.lease.spec.renew_time for each in controller.seen.leases if each.lease.spec.renew_time]
    if controller.helper or not renewals or any(each.has_worked for each in controller.containers):
        return False
    return max(controller.written_at, *map(controller.cluster.evidence.local, renewals)) < death.at - death.lived
