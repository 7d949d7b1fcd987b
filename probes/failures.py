"""What the text of an error says, wherever it stands: in a condition, an Event or a log."""

import re

_FAILURE = re.compile(
    r"(?i:\berr|error|fail|denied|forbidden|invalid|refused|rejected|unreachable|exceeded|timeout|timed out|panic"
    r"|unable to|can ?not|could ?n.?t|not ?found|missing|does not exist|\bno \w+ could)|\bErr[A-Z]"
)
_NUMBER = re.compile(r"\b[0-9a-f]{8,}\b|\d+")
_SERVICE = re.compile(r"\b([a-z][a-z0-9-]{0,62})\.([a-z0-9-]{1,63})\.svc\b")
_ADDRESS = re.compile(r"(?<![\w.])(\d{1,3}(?:\.\d{1,3}){3}):\d|\[([0-9a-f:]{2,39})\]:\d")
_POLICY = re.compile(r"ValidatingAdmissionPolicy '([a-z0-9.-]{1,253})'")
_REFUSAL = re.compile(r'(?<![\w.-])([\w.-]{1,320}) "([^"]{0,253})" (?:is forbidden|is invalid|denied the request):')
_TELLING = 12  # characters; a shorter ending, such as "not found" or "EOF", says nothing by itself


def reports_failure(text: str) -> bool:
    """As opposed to work that is still under way."""
    return bool(_FAILURE.search(text))


def innermost(error: str) -> str:
    """Errors wrap their cause, after a colon. What is left is the same for all objects that one fault hits."""
    cause = ""
    for part in reversed(error.rstrip("]").split(": ")):  # Go puts several errors in brackets
        cause = f"{part}: {cause}" if cause else part
        if len(cause) >= _TELLING:
            break
    return _NUMBER.sub("#", cause)


def is_quoted(error: str, text: str) -> bool:
    """Whatever either wraps it in."""
    return innermost(error).rstrip(".…") in _NUMBER.sub("#", text)


def services_in(error: str) -> set[str]:
    """Those that it names by their address in the cluster, as namespace/name."""
    return {f"{namespace}/{name}" for name, namespace in _SERVICE.findall(error)}


def addresses_in(error: str) -> list[str]:
    """The IP addresses that stand before a port."""
    return [v4 or v6 for v4, v6 in _ADDRESS.findall(error)]


def policies_in(error: str) -> list[str]:
    """A webhook's name would not do, since one may stand for any number of policies."""
    return _POLICY.findall(error)


def refusals_in(error: str) -> dict[str, str]:
    """The API server's answers to a write, which no wait will change: each name, by its resource, kind or `webhook`."""
    return dict(_REFUSAL.findall(error))


def is_no_connection(text: str) -> bool:
    """Unlike an error in an answer, or a slow answer, that does not depend on what was asked."""
    return bool(re.search(r"(?i)connection refused|no route to host|dial tcp \S+ i/o timeout", text))


def is_timeout(text: str) -> bool:
    return bool(re.search(r"(?i)deadline exceeded|timeout|timed out", text))
