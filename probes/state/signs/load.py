"""Is it out of something?"""

from collections.abc import Iterator
from typing import NamedTuple

from probes.model import Level, Proof, Vital
from probes.parse.spells import LONGEST_PAUSE
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.signs.unreadable import unreadable
from probes.text import count, duration, mebibytes, quantity


class Throttling(NamedTuple):
    by: str  # `client` or `server`
    since: float
    proof: Proof  # of the latest


def throttling_of(controller: Controller, container: Container) -> Iterator[Throttling]:
    """That goes on now."""
    load, log = container.metrics.load if container.metrics else None, container.log
    waits = [("metrics", load.throttled if load else None), ("log", log.throttled if log else None)]
    for source, spell in waits:
        if spell and controller.cluster.now - spell.last_at <= LONGEST_PAUSE:
            says = f"its requests wait {duration(spell.value)} on its own client-side throttling"
            yield Throttling("client", spell.since, Proof(source, spell.last_at, says))
    if spell := container.rejections(controller.cluster.now):
        says = f"the API server throttles {spell.value:.0%} of its requests, with 429 Too Many Requests"
        yield Throttling("server", spell.since, Proof("metrics", spell.last_at, says))


def memory_share(container: Container) -> float | None:
    """Of its limit."""
    used, limit = container.metrics and container.metrics.load.memory, container.pod.spec.memory_limit(container.name)
    return used / quantity(limit) if used and quantity(limit) else None


def measure(controller: Controller) -> Vital:
    container = next((each for each in controller.acting if each.metrics), None)
    throttlings = (found for each in controller.acting for found in throttling_of(controller, each))
    delay = next((each.proof for each in (*throttlings, controller.slow_requests) if each), None)
    if not (container and container.metrics):
        if delay:
            return Vital(level=Level.NOTED, summary=f"Recently, {delay.text}.", source=delay.source, at=delay.at)
        return unreadable(controller, "It serves no metrics that kubevitals knows.", "metrics", "prometheus")
    figures, parts = {}, []
    if queues := [queue for queue in container.queues if queue.has_depth]:
        figures = {
            "queued": sum(queue.depth for queue in queues),
            "busy_workers": sum(queue.active for queue in queues),
        }
        parts.append(f"{count(figures['queued'], 'item')} queued, {count(figures['busy_workers'], 'worker')} busy")
    if memory := container.metrics.load.memory:
        share = memory_share(container)
        figures |= {"memory_bytes": memory, **({"memory_share": share} if share else {})}
        parts.append(f"{mebibytes(memory)} of memory" + (f", {share:.0%} of its limit" if share else ""))
    if delay:
        parts.append(delay.text)
    return Vital(
        level=Level.NOTED if delay else Level.OK,
        summary=f"{'; '.join(parts) or 'There is no sign of resource pressure'}.",
        source="metrics",
        at=container.metrics.at,
        value=figures.get("queued"),
        unit="items queued",
        figures=figures,
    )
