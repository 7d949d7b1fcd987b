"""The custom objects that the API server will not let a program write, for another reason than RBAC."""

import re

from msgspec import Struct

from probes.parse.logs.line import Line
from probes.parse.logs.mentions import object_in
from probes.parse.logs.recurring import message_of
from probes.text import clean

MOST_REFUSED = 50
_REFUSAL = re.compile(
    r'(?<![\w.-])(\w{1,63}(?:\.[a-z0-9-]{1,63}){2,8}) "([a-z0-9.-]{1,253})" is (?:forbidden|invalid): '
)


class Refused(Struct, frozen=True):
    target: str  # its resource or its kind, with the group
    name: str  # with its namespace if the line gives that, which the API server's answer does not
    first_at: float
    last_at: float
    text: str


class Refusals:
    def __init__(self) -> None:
        self.latest: dict[tuple[str, str], Refused] = {}

    def note(self, line: Line, at: float) -> None:
        """At any level, since programs differ in what they make of it."""
        if '" is ' not in line.text or not (found := _REFUSAL.search(line.text)):
            return
        named = object_in(line)
        before = self.latest.pop(key := (found[1], named if named.endswith(f"/{found[2]}") else found[2]), None)
        self.latest[key] = Refused(*key, before.first_at if before else at, at, clean(line.error or message_of(line)))
        if len(self.latest) > MOST_REFUSED:
            del self.latest[next(iter(self.latest))]
