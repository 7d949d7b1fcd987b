"""Finds secrets in text by three signs: the name that they are given, the place where they stand, and their looks.

Whoever writes a log chooses this module's input, so each pattern begins only where a word does, and is possessive or
bounded. docs/secrets.md says why no scanner's library is used.
"""

import logging
import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

import msgspec

REDACTED = "[redacted]"
Span = tuple[int, int]


class Holds(Enum):
    """What a key says of its value."""

    PASSWORD = auto()  # which may be any word
    TOKEN = auto()  # which is no plain word
    SECRET_OR_NAME = auto()  # `secret=` may be followed by either


# Each is matched against a key's words, in lower case and joined by spaces. The first that fits counts.
_KEYS = {
    re.compile(r"(pass ?(word|wd|phrase)|\b(db)?pass|\bpwd?)( \d+)?$"): Holds.PASSWORD,
    re.compile(r"(client|app|api|jwt|shared|signing|session|cookie|auth|consumer) ?secret$"): Holds.TOKEN,
    re.compile(r"(secret|credentials?|\bcreds|\bauth)$"): Holds.SECRET_OR_NAME,
    re.compile(
        r"(token|signature|\bsig|authorization|cookie|\bjwt|\bpsk|dockerconfigjson|secret id|secret key base"
        r"|(api|app|access|account|auth|client|encryption|integration|license|master|private|routing|secret|session"
        r"|shared|signing|ssh|storage|subscription|tls) ?key)( data| value)?$"
    ): Holds.TOKEN,
}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_QUOTE = r"""\\{0,7}["']"""
_KEY = re.compile(
    rf"""(?<![\w.-])(?P<key>[\w.-]++)
    (?: (?:{_QUOTE})?,?\ ?(?:{_QUOTE})?[Vv]alue(?:{_QUOTE})?:\ ?       # an entry of a container's env
      | (?:{_QUOTE})?(?P<link>\ ?=>\ ?|\ =\ |=|\ ?:[ \t]*+)
      | (?<=[a-zD])(?P<space>\ ) )""",
    re.VERBOSE,
)
_SCHEME = re.compile(r"(?:Bearer|Basic|ApiKey|Negotiate) |(?<=tion: )(?i:bearer|basic|token) ")
_VALUE = re.compile(
    rf"""(?:\[(?!redacted)|b(?=["']))?
    (?: (?P<quote>{_QUOTE}) (?P<quoted>.*?) (?: (?<!\\)(?P=quote)(?=[\s,;:.)}}\]"'\\]|$) | $ )
      | (?:(?i:bearer|basic|token|apikey|negotiate)\ )?
        (?P<bare> (?: [^\s"'&,;] | [&,;](?![\s"']|$|[\w.-]{{1,40}}[=:]) | ["'](?=\w) )++ ) )""",
    re.VERBOSE,
)
_NO_SECRET = re.compile(
    r"(?i)\[redacted.*|\*+|<\w+>|true|false|null|nil|none|no|not|empty|missing|required|invalid|expired|failed|cannot"
    r"|unable|error|secrets?|context|timeout|unauthorized|forbidden|eof|"
)
_STRUCTURE = re.compile(rf"[&\[]?\{{(?:{_QUOTE}|\w+:|[\s}}]|$)|map\[")
_SENTENCE = re.compile(r"""(?:[A-Z]?[a-z]{1,15}+|[45]\d\d),?\ (?![\w.-]{1,40}=)\S|[\w./-]{1,40}:\ """)
_OBJECT_NAME = re.compile(r"(?!.*[0-9a-f]{12})[a-z0-9]++(?:[./-][a-z0-9]++)+")
_KIND = re.compile(r"(?i)(sealed|external|push|pull|tls)[_-]?secret$")

# Each with a piece of text, in lower case, without which it cannot match. Its group is the secret.
_PLACES = [
    (hint, re.compile(pattern))
    for hint, pattern in (
        ("@", r"""://(?!git@)([^\s/"]{1,2000}|[^\s/:@"]{0,256}:(?!\d+/)[^\s"]{1,256})@(?!sha\d+:)"""),
        (
            "@",  # a data source name with no scheme; not an image's digest, nor a Go module's version
            r"""(?<![\w.-])[\w.-]++:(?!//)((?:[^\s"@]{0,128}+@){0,2}[^\s"@]{1,128}+)"""
            r"@(?!sha\d+:|v\d+\.)(?:\w{0,8}+\(|/|[\w.-]{1,253}+(?:/|:\d))",
        ),
        ("bearer ", r"(?i)\bbearer (?![a-z]{1,15}\b(?![\w.~+/=-]))([\w.~+/=-]{6,})"),
        ("basic ", r"\b(?i:basic) (?![A-Z]?[a-z]+\b)([A-Za-z0-9+/]{7,}=*)"),
        ("cookie: ", r"""(?i)cookie: ((?:[\w.-]++=[^\s;"]*+(?:; )?)+)"""),
        ("private key", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----((?s:.*?))(?=-----END|\Z)"),
        ("data", rf"\b(?:stringData|[Dd]ata)(?:{_QUOTE})?: ?(?:\{{|map\[(?!redacted))([^}}\]]++\]?)"),
        ("identified by", r"(?i)identified by '([^']++)"),
        ("curl", r"""\bcurl\b.{0,300}?[ '"](?:-u|--user)[ ='",]{1,4}[^\s:'"]{1,128}+:([^\s'"]++)"""),
        ("-p", r"""\b(?:mysql|mariadb)[a-z-]{0,8}[ '"].{0,300}?(?<=[ '"])-p([^\s'"]++)"""),
        ("hooks.slack.com", r"hooks\.slack\.com/\w++/([\w/-]++)"),
        ("/api/webhooks/", r"/api/webhooks/(\d++/[\w-]++)"),  # Discord
        ("office.com", r"office\.com/webhook\w*+/([\w@/-]++)"),  # Teams
        ("/bot", r"/bot(\d++:[\w-]++)"),  # Telegram
        ("eyj", r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+)"),  # a JWT
    )
]
_LONG_WORD = re.compile(r"(?<![\w+/-])[\w+/-]{20,}+=*")
_ISSUED = re.compile(
    r"(?<![a-z0-9])(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-|glsa_|xox[a-z]-|xapp-\d|[sr]k_(?:live|test)_|npm_|dckr_pat_"
    r"|[a-z]{2,8}_(?:v\d_)?(?=[0-9a-f]{32})|AGE-SECRET-KEY-|AIza|A[KS]IA(?=[A-Z0-9]{16}))[\w-]{16}"
)
_RUN = re.compile(r"[A-Za-z0-9]{16,}")
_READABLE = re.compile(r"[A-Z]?[a-z]{3,}")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_PROSE_IN_JSON = re.compile(
    rf'"(?:text|summary|cause|reason|remedy|restart_reason|error|last_error|crash|message)": ?{_STRING.pattern}'
    rf'|"cycle": ?\[(?:{_STRING.pattern},? ?)*+'
)


def redact(text: str) -> str:
    pieces, shown = [], 0
    for start, end in sorted([*_by_name(text), *_by_place(text), *_by_looks(text)]):
        if start >= shown:
            pieces += [text[shown:start], REDACTED]
        shown = max(shown, end)
    return "".join([*pieces, text[shown:]])


@lru_cache(maxsize=4096)
def redact_value(key: str, value: str) -> str:
    """For a value whose key is not part of the text."""
    return REDACTED if _is_secret(key, value) else redact(value)


def redact_stored(document: str) -> str:
    """The prose in JSON that an earlier release wrote. IDs and names stay as they are."""

    def redacted(string: re.Match[str]) -> str:
        text = msgspec.json.decode(string[0])
        return string[0] if (safe := redact(text)) == text else msgspec.json.encode(safe).decode()

    return _PROSE_IN_JSON.sub(lambda field: _STRING.sub(redacted, field[0]), document)


class RedactingFormatter(logging.Formatter):
    """Libraries and tracebacks quote text that has passed through none of our code."""

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


@lru_cache(maxsize=4096)
def what_key_holds(key: str) -> Holds | None:
    if key.isupper() and key.endswith(("_KEY", "_SECRET")):  # a variable of the environment
        return Holds.TOKEN
    words = " ".join(_WORDS.findall(key[-60:])).lower()
    return next((holds for pattern, holds in _KEYS.items() if pattern.search(words)), None)


def _is_secret(key: str, value: str) -> bool:
    holds = what_key_holds(key)
    if not holds or _NO_SECRET.fullmatch(value):
        return False
    is_name = _OBJECT_NAME.fullmatch(value[:320]) or (_KIND.search(key[-60:]) and value.islower() and len(value) < 20)
    return not (holds is Holds.SECRET_OR_NAME and is_name)


def _by_name(text: str) -> Iterator[Span]:
    read = 0
    for named in _KEY.finditer(text):
        key = named["key"]
        if key in ("key", "code") and text.endswith(("?", "&"), 0, named.start()):
            key = "token"  # anywhere but in a URL's query, they are an object's key and a status code
        holds = what_key_holds(key[-60:])
        if holds and named.end() >= read and _gives_value(named, holds) and (value := _VALUE.match(text, named.end())):
            part, read = "quoted" if value["quote"] else "bare", value.end()
            secret = value[part] if value["quote"] else value[part].rstrip(")]}\\") or value[part]
            if _is_secret(key[-60:], secret):
                yield value.start(part), value.start(part) + len(secret)


def _gives_value(named: re.Match[str], holds: Holds) -> bool:
    """Whether a value follows the key, rather than the rest of a sentence, a path or an account's name."""
    text, key, end = named.string, named["key"], named.end()
    is_quoted = text.startswith(('"', "'", '\\"'), end)
    if named["space"]:
        is_flag = key.startswith("--") and not text.startswith("-", end) and not _SENTENCE.match(text, end)
        return is_flag or (holds is Holds.PASSWORD and (is_quoted or key.startswith("--")))
    if _SCHEME.match(text, end):
        return True
    if _STRUCTURE.match(text, end):
        return False
    if ":" not in (named["link"] or "") or is_quoted:
        return True
    is_spaced = named["link"] != ":"
    if text.endswith("/" if is_spaced or holds is Holds.PASSWORD else ("/", ":", "@"), 0, named.start()):
        return False
    return holds is Holds.PASSWORD or not (is_spaced and _WORDS.fullmatch(key) and _SENTENCE.match(text, end))


def _by_place(text: str) -> Iterator[Span]:
    lowered = text.lower()
    return (found.span(1) for hint, pattern in _PLACES if hint in lowered for found in pattern.finditer(text))


def _by_looks(text: str) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(text):
        if _ISSUED.search(word[0]) or any(map(_is_random, _RUN.findall(word[0]))):
            yield word.span()


def _is_random(run: str) -> bool:
    """Names, digests and UIDs have one case, and a kind's name is made of words."""
    if run in (run.lower(), run.upper()):
        return False
    return len(run) < 3 * len(_WORDS.findall(run)) and sum(map(len, _READABLE.findall(run))) < 0.6 * len(run)
