"""What a running process still holds that a new one would lack."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from probes.evidence.events import EVENT_PAUSE
from probes.state import slack
from probes.state.obstacles import TOTAL, Obstacle
from probes.state.replicas import Replicas
from probes.state.rights import MissingRight


class Reserves(NamedTuple):
    """The kinds of which it has a cache. Whatever keeps an informer from listing leaves its old cache in place."""

    needed: list[str]
    optional: list[str]  # deleted ones, without which it may or may not start


def reserves_of(obstacles: Sequence[Obstacle], missing: Sequence[MissingRight]) -> Reserves:
    unlistable = {each.lack.right.collection for each in missing if each.lack.right.verb == "list"}
    found = Reserves([], [])
    for each in obstacles:
        error = each.error
        is_lasting = error.origin == "informer" and error.cause not in ("", *TOTAL) and each.present is not False
        can_list = error.cause == "forbidden" and error.verb == "watch" and error.subject not in unlistable
        if is_lasting and not can_list and _has_started_with(each):
            (found.optional if _may_do_without(each) else found.needed).append(error.kind or error.subject or "a kind")
    found.needed.extend(each.lack.right.collection for each in missing if each.is_unnoticed and each.is_vital)
    return found


def _has_started_with(obstacle: Obstacle) -> bool:
    return obstacle.container.running and obstacle.had_synced and not obstacle.container.waits


def _may_do_without(obstacle: Obstacle) -> bool:
    """Many programs skip a kind that is not served. controller-runtime waits for each of its Go types, and exits."""
    error, is_controller_runtime = obstacle.error, any(queue.workers for queue in obstacle.container.queues)
    return error.cause == "kind-missing" and not (error.kind and is_controller_runtime)


def lost_volumes(replicas: Replicas) -> Iterator[str]:
    """A running pod keeps the files of a ConfigMap or Secret that is deleted. A new pod would wait for it."""
    cluster = replicas.cluster
    for mount in cluster.warnings.failed_mounts:
        own = (each for each in replicas.containers if each.running and each.pod.metadata.uid == mount.pod_uid)
        # One from before its start is of a wait that has ended.
        is_live = cluster.now - mount.last_at <= 2 * EVENT_PAUSE
        if is_live and any(mount.last_at > each.started_at + slack.ROUNDING for each in own):
            yield f"the deleted {mount.missing}"
