"""Does it stay up, and in the lead?"""

from typing import NamedTuple

from probes.evidence.events import EVENT_PAUSE, FailedProbe
from probes.model import Level, Seat, Vital
from probes.state import slack
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.pods import KILLED
from probes.state.restarts import DAY
from probes.state.signs.unreadable import unreadable
from probes.text import clean, count, span

_TOLD_TO_END = (0, KILLED, 143)  # exit codes: it heeded SIGTERM, got SIGKILL, or had no handler
_GO_GAVE_UP = 2  # on a panic, and with no handler as a container's first process


class Death(NamedTuple):
    """Of the container before this one."""

    at: float
    lived: float
    how: str
    last_error: str
    seat: Seat  # whatever killed it from outside, a probe or its node, may spare a new pod

    @property
    def in_words(self) -> str:
        return f"Its container {self.how}{self.last_error and f': {self.last_error}'.rstrip('.')}."


def death_of(controller: Controller, container: Container) -> Death | None:
    status, previous = container.status, container.seen.previous_log
    ended = status.last_end
    if not (ended and ended.finished_at and ended.started_at):
        return None
    how, seat = f"exited with code {ended.exit_code}", Seat.CRASH
    at = controller.cluster.evidence.local(ended.finished_at)
    lived = (ended.finished_at - ended.started_at).total_seconds()
    last_words = (previous.crash or previous.last_error) if previous else ""
    may_have_been_told = ended.exit_code in _TOLD_TO_END or (ended.exit_code == _GO_GAVE_UP and not last_words)
    probe = _failed_probe(controller, container, at, lived) if may_have_been_told else None
    if ended.reason == "OOMKilled":
        limit = container.pod.spec.memory_limit(container.name)
        how = f"was OOMKilled, at its limit of {clean(limit, 20)}" if limit else "was OOMKilled"
    elif probe:
        hung = f"hung, and was killed when its {probe.probe} probe timed out"
        how = hung if probe.timed_out else f"was killed when its {probe.probe} probe failed ({probe.message})"
        seat = Seat.UNKNOWN
    elif container.last_one_lost_its_lease:
        how = "lost its Lease"
    elif ended.exit_code == KILLED:
        how, seat = f"was killed (exit code {KILLED})", Seat.UNKNOWN
    is_its_own_doing = ended.exit_code != KILLED and not probe
    return Death(at, lived, how, last_words if is_its_own_doing else "", seat)


def _failed_probe(controller: Controller, container: Container, ended_at: float, lived: float) -> FailedProbe | None:
    """One that was failing towards the end of that life."""
    own = (
        each
        for each in controller.cluster.warnings.failed_probes
        if each.pod_uid == container.pod.metadata.uid and each.container in ("", container.name)
    )
    since = ended_at - min(lived, EVENT_PAUSE)
    fatal = (each for each in own if each.first_at <= ended_at + slack.ROUNDING and each.last_at >= since)
    return max(fatal, key=lambda each: each.last_at, default=None)


def measure(controller: Controller) -> Vital:
    now, containers = controller.cluster.now, controller.containers
    if not controller.pods_known or not containers:
        if leases := controller.seen.leases:
            summary = f"Its Lease was last renewed {span(now - (leases[0].moved_at or leases[0].first_seen))} ago."
            return Vital(level=Level.OK, summary=summary, source="lease", at=leases[0].seen_at)
        return unreadable(controller, "It has no pods.")
    restarts = sum(container.status.restart_count for container in containers)
    uptime = now - max((each.started_at for each in controller.acting if each.running), default=now)
    death = max(filter(None, (death_of(controller, container) for container in containers)), default=None)
    summary = f"Up for {span(uptime)}, with {count(restarts, 'restart')}."
    return Vital(
        level=Level.NOTED if death and now - death.at < DAY else Level.OK,
        summary=f"{summary} It {death.how} {span(now - death.at)} ago." if death else summary,
        source="pod",
        at=now,
        value=restarts,
        unit="restarts",
        figures={"restarts": restarts, "uptime_seconds": uptime, "ready_pods": sum(each.ready for each in containers)},
    )
