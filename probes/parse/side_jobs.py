"""A server keeps its own certificates fresh on every replica, whether or not its controllers work."""

import re
from functools import lru_cache

_SIDE_JOB = re.compile(
    r"(?i)cert(ificate)?s?[-_ ]?(rotat|watch|reload|renew)|(webhook|serving)[-_ ]?cert|ca[-_ ]?bundle"
    r"|^RequestHeaderAuthRequest|client-ca"
)


@lru_cache(maxsize=4096)
def is_side_job(name: str) -> bool:
    """`name` is a queue's, or a controller's in a log line."""
    return bool(_SIDE_JOB.search(name))
