"""Notifications in words, for people."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

from django.conf import settings

from dashboard.store.message import Message
from probes.model import SEVERITIES, Kind, Severity, SubjectId
from probes.text import count, some

Mood = Literal["critical", "warning", "info", "already over", "resolved"]
MOST_LISTED = 30
LONGEST_TITLE = 240  # most services cut a title at 250 characters
_KINDS: dict[Kind, str] = {
    "cluster": "Cluster",
    "controller": "Controller",
    "webhook": "Webhook",
    "crd": "CRD",
    "apiservice": "APIService",
    "workload": "Workload",
}


@dataclass(frozen=True)
class Text:
    mood: Mood
    title: str  # a preview may show nothing else
    first_line: str  # stands for the title on a service that has none, where the body follows at once
    lines: str
    link: str

    def body(self, most_bytes: int = 100_000) -> str:
        """What is cut is on the page that the link leads to."""
        room = max(0, most_bytes - len(f"…\n{self.link}".encode()))
        kept = self.lines.encode()[:room].decode(errors="ignore")
        return f"{kept}{'' if kept == self.lines else '…'}\n{self.link}"


def fault_of(message: Message) -> tuple[str, ...]:
    """The same for the same fault in another cluster. Which subject speaks for a shared cause is chance."""
    root = SubjectId.parse(message["subject"])
    place = message["at_fault"] or ("" if root.kind == "cluster" else root.local_name)
    return message["check"], message["severity"], message["restart"], place


def headline(message: Message) -> str:
    """The summary, led by what it is about. Checks leave that out, since the dashboard shows it beside them."""
    root = SubjectId.parse(message["subject"])
    name = message["at_fault"] if "tenant" in message else f"{_KINDS.get(root.kind, root.kind)} {root.local_name}"
    return f"{name}{'' if root.kind == 'cluster' else f' in {root.cluster}'}: {message['summary']}"


def text_of(
    messages: Sequence[Message], over: Literal["already over", "resolved", ""] = "", is_spreading: bool = False
) -> Text:
    first, clusters = messages[0], {message["cluster"] for message in messages}
    mood: Mood = over or min((cast(Severity, each["severity"]) for each in messages), key=SEVERITIES.index)
    link = first["url"] if len({each["url"] for each in messages}) == 1 else f"{settings.PUBLIC_URL}/incidents"
    if len(messages) == 1 and not over:
        start, body = f"[{mood}] {first['check']}", "\n".join(filter(None, _story(first, False)))
        title = textwrap.shorten(f"{start}: {headline(first)}", LONGEST_TITLE, placeholder="…")
        return Text(mood, _inert(title), _inert(start), _inert(body), link)
    if len(messages) == 1:
        title, lines = f"{first['check']} on {_place(first)}", _story(first, bool(over))
    elif len(clusters) > 1 and len(set(map(fault_of, messages))) == 1:
        place = fault_of(first)[-1]
        title = f"{first['check']}{f' on {place}' if place else ''} in {len(clusters)} clusters"
        title += ", and spreading" if is_spreading else ""
        lines = [f"In {some(clusters, MOST_LISTED)}. In {first['cluster']}:", *_story(first, bool(over))]
    else:
        title, lines = f"{count(len(messages), 'incident')} in {some(clusters)}", _digest(messages)
    title = _inert(f"[{mood}] {title}")
    return Text(mood, title, title, _inert("\n".join(filter(None, lines))), link)


def _place(message: Message) -> str:
    return f"{message['at_fault']} in {message['cluster']}" if "tenant" in message else message["subject"]


def _story(message: Message, is_over: bool) -> list[str]:
    """What matters most comes first, since some services take little text."""
    if is_over:
        return [f"Resolved. It began at {message['opened_at']}: {message['cause']}"]
    others = [subject for subject in message["subjects"] if subject != message["subject"]]
    return [
        headline(message),
        message.get("rollout", ""),
        f"Restart: {message['restart']}. {message['restart_reason']}" if "tenant" not in message else "",
        f"Cause: {message['cause']}" if message["cause"] != message["summary"] else "",
        f"Also affected: {some(others)}" if others else "",
        message["remedy"],
    ]


def _digest(messages: Sequence[Message]) -> list[str]:
    ordered = sorted(messages, key=lambda each: each["severity"] != "critical")
    lines = [f"{each['severity']}: {each['check']} on {_place(each)}, since {each['opened_at']}" for each in ordered]
    return [*lines[:MOST_LISTED], f"and {len(lines) - MOST_LISTED} more" if len(lines) > MOST_LISTED else ""]


def _inert(text: str) -> str:
    """Chat services would turn these parts of a cluster's text into mentions and disguised links."""
    text = re.sub(r"@(?=everyone|here|channel|all)|\](?=\()", "\\g<0>\N{WORD JOINER}", text)
    return text.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}")
