"""What a controller's log and queues show of an edit whose answer need not show in the object."""

from collections.abc import Sequence

from probes.evidence.objects import Entry, Progress
from probes.parse.metrics import Queue
from probes.state import slack
from probes.state.replicas import Replicas


def is_taken_up(replicas: Replicas, edit: Entry) -> bool:
    return reconciled_at(replicas, edit) >= edit.latest - slack.SAME_BURST


def is_missed(replicas: Replicas, progress: Progress, queues: Sequence[Queue], edit: Entry) -> bool:
    """The edit before it changed the same fields, and left a trace. This one has left none."""
    had_a_trace = progress.answers_edits or reconciled_at(replicas, edit) >= edit.like_one_at - slack.SAME_BURST
    # An add in the edit's own sample may be an echo of the one before.
    sampled_at = edit.latest + replicas.cluster.config.interval + slack.ROUNDING
    has_arrived = is_taken_up(replicas, edit) or any((queue.added_at or 0) > sampled_at for queue in queues)
    return bool(edit.like_one_at) and had_a_trace and not has_arrived


def reconciled_at(replicas: Replicas, edit: Entry) -> float:
    """A log may leave out the namespace."""
    logs, names = (each.log for each in replicas.at_work if each.log), (edit.name, edit.name.rpartition("/")[2])
    return max((log.reconciled_at.get(name, 0) for log in logs for name in names), default=0)
