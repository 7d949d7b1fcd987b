"""The custom objects that the API server will not let a program write, for another reason than RBAC."""

from msgspec import Struct

from probes.failures import refusals_in
from probes.parse.logs.line import Line
from probes.parse.logs.mentions import object_in
from probes.parse.logs.recurring import message_of
from probes.text import clean

MOST_REFUSED = 50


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
        for target, name in refusals_in(line.text).items() if '" is ' in line.text else ():
            if target.count(".") > 1:  # the group of a CRD has a dot
                self._note(clean(target), clean(name), line, at)

    def _note(self, target: str, name: str, line: Line, at: float) -> None:
        named = object_in(line)
        before = self.latest.pop(key := (target, named if named.endswith(f"/{name}") else name), None)
        self.latest[key] = Refused(*key, before.first_at if before else at, at, clean(line.error or message_of(line)))
        if len(self.latest) > MOST_REFUSED:
            del self.latest[next(iter(self.latest))]
