"""What a notification says."""

import re
from typing import TypedDict

from probes.text import some


class Message(TypedDict):
    key: str
    incident: str
    cluster: str
    severity: str
    subject: str
    subjects: list[str]
    labels: dict[str, str]
    check: str
    checks: list[str]
    summary: str
    cause: str
    restart: str
    restart_reason: str
    remedy: str
    url: str
    opened_at: str


def title(message: Message, resolved: bool) -> str:
    return f"[{'resolved' if resolved else message['severity']}] {message['check']} on {message['subject']}"


def body(message: Message, resolved: bool) -> str:
    if resolved:
        return _inert(f"It is over. It began at {message['opened_at']}: {message['cause']}\n{message['url']}")
    others = [subject for subject in message["subjects"] if subject != message["subject"]]
    lines = [
        message["summary"],
        f"Cause: {message['cause']}" if message["cause"] != message["summary"] else "",
        f"Also affected: {some(others)}" if others else "",
        f"Restart: {message['restart']}. {message['restart_reason']}",
        message["remedy"],
        message["url"],
    ]
    return _inert("\n".join(filter(None, lines)))


def _inert(text: str) -> str:
    """Chat services would turn these parts of a cluster's text into mentions and disguised links."""
    text = re.sub(r"@(?=everyone|here|channel|all)|\](?=\()", "\\g<0>\N{WORD JOINER}", text)
    return text.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}")
