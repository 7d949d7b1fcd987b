"""Picks the series that matter out of a metrics page, and follows them from one sample to the next."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, islice
from os.path import commonprefix

from msgspec import Struct

from probes.config import Profile
from probes.config.profile import MetricRule
from probes.parse import load
from probes.parse.load import Load
from probes.parse.pace import Pace, fold_pace
from probes.parse.side_jobs import is_side_job
from probes.text import clean

SERIES_A_QUEUE = 40
PROMETHEUS_LAG = 90  # seconds that a sample from Prometheus may be old, which covers a scrape a minute
Series = tuple[str, dict[str, str], float]

# Knative puts a prefix before `workqueue_`, and renamed the duration.
_WORKQUEUE = {
    "depth": "depth",
    "adds_total": "adds",
    "work_duration_seconds_count": "done",
    "process_duration_seconds_count": "done",
    "work_duration_seconds_sum": "worked",
    "process_duration_seconds_sum": "worked",
    "longest_running_processor_seconds": "longest",
    "unfinished_work_seconds": "unfinished",
    "queue_duration_seconds_sum": "waited",
    "queue_duration_seconds_count": "taken",
}
_RUNTIME = {"reconcile_total": "results", "active_workers": "active", "max_concurrent_reconciles": "workers"}
_RESULTS = {"error": "errors", "requeue": "retries", "requeue_after": "polls"}
_CONTROLLER_LABELS = ("controller", "controller_name")
_STORE_VERSION = "informer_store_resource_version"
_ITS_OWN_CLUSTER = "kubernetes.default"  # a second name for the address that a pod is given
_RESPONSES = "requests_total"
_LONGEST_BEAT = 600  # seconds; after a longer pause a rhythm begins anew
_FORGETTING = 0.95  # of the longest pause, with each beat
_MOST_ADDS = 5  # samples
_OUTCOME_LABELS = ("result", "status", "outcome")
_FAILURE = re.compile(r"(?i)err|fail")
_LABEL = re.compile(r'(\w{1,100})="((?:[^"\\]|\\.)*)"')


class Rhythm(Struct, frozen=True):
    """A run of successes, with no long pause and no backlog that would explain them."""

    since: float
    beats: int = 0
    pause: float = 0  # the longest of late


class Watched(Struct, frozen=True, kw_only=True):
    """The series that one of a profile's own checks names."""

    total: float
    moved_at: float  # or was first seen
    stray: float | None = None  # a value outside its bounds
    stray_since: float | None = None


class Adds(Struct, frozen=True):
    """Those of one sample."""

    after: float
    until: float
    count: float


class Queue(Struct, frozen=True, kw_only=True):
    name: str
    depth: float = 0
    adds: float = 0
    done: float = 0
    errors: float = 0
    retries: float = 0  # passes that asked to be tried again with back-off
    polls: float = 0  # and those that set a time for their next
    active: float = 0
    workers: float | None = None
    longest: float = 0
    unfinished: float = 0
    rate: float = 0
    poll_rate: float = 0
    drain_rate: float = 0  # items a second by which its depth falls
    waited: float = 0  # seconds, by all the items that were taken
    taken: float = 0
    wait: float | None = None  # of the latest of them, on average
    has_depth: bool = True
    counts_errors: bool = True  # client-go's own series count a reconcile that fails like any other
    is_side_job: bool = False
    is_counter: bool = False  # a profile's count of work of any sort, with no queue behind it
    added_at: float | None = None
    recent_adds: tuple[Adds, ...] = ()  # of the last few samples that had any
    succeeded_after: float | None = None  # the latest success came after this time
    finished_after: float | None = None  # the same for one that left nothing to come back to
    failed_at: float | None = None
    polled_at: float | None = None
    failing_since: float | None = None  # errors, and no success since
    retrying_since: float | None = None  # the same for passes that ask to be tried again
    is_untaken: bool = False  # items waited in the sample before too, and no worker has been busy since
    starved_since: float | None = None  # items wait, and none has ever been taken
    rhythm: Rhythm | None = None
    pace: Pace = Pace()

    @property
    def successes(self) -> float:
        return self.done - self.errors - self.retries


class Metrics(Struct, frozen=True, kw_only=True):
    at: float
    first_at: float
    put_off: float = 0  # seconds by which this sample was taken late, since all was steady
    source: str
    queues: tuple[Queue, ...] = ()
    leader: bool | None = None
    elections: tuple[str, ...] = ()  # the names of the Leases that it runs for
    synced: bool | None = None
    synced_at: float | None = None
    requests: dict[str, float] = {}  # to the API server: `ok`, and by status code failed GETs and any 401
    api_servers: int = 0  # to which they go; the others are those of clusters that it manages
    accepted_after: float | None = None
    refusals: tuple[tuple[float, str], ...] = ()  # the latest samples in which those failures grew, with the code
    load: Load = Load()
    cut_short: bool = False
    store_versions: dict[str, int] = {}  # by resource: the newest resourceVersion in its informers' caches
    watched: dict[str, Watched] = {}  # by check

    def has_only_refusals_since(self, time: float) -> bool:
        """Of its requests to the API server: some met a 401 or no response, and none was accepted."""
        is_shut_out = any(at >= time and code in ("401", "<error>") for at, code in self.refusals)
        return is_shut_out and (self.accepted_after or 0) < time

    @property
    def no_response_at(self) -> list[float]:
        """The samples in which GETs met no response, since the last in which any request was accepted."""
        return [at for at, code in self.refusals if code == "<error>" and at > (self.accepted_after or 0)]

    @property
    def due_at(self) -> float:
        """A hold runs from here, so that a skipped sample delays no verdict."""
        return self.at - self.put_off


def metric_names(profile: Profile, prefix: str = "") -> list[str]:
    named = [profile.synced_gauge, profile.work_counter, profile.error_counter]
    named += [rule.name for rule in profile.metric_rules.values()]
    return [
        *(f"{prefix}workqueue_{name}" for name in _WORKQUEUE),
        *(f"controller_runtime_{name}" for name in _RUNTIME),
        *("leader_election_master_status", _STORE_VERSION, *load.MEMORY, *_client_series(profile.client_metrics)),
        # OpenTelemetry's exporter adds `_total` to a counter's name.
        *(name + suffix for name in named if name for suffix in ("", "_total")),
    ]


@lru_cache(maxsize=256)
def _client_series(prefix: str) -> dict[str, str]:
    """By their names on the page."""
    timings = (load.LATENCY_SUM, load.LATENCY_COUNT)
    current = {f"{prefix}_{name}": name for name in (_RESPONSES, load.LIMITER_SUM, load.LIMITER_COUNT, *timings)}
    return current | {f"{prefix}_{name.replace('duration', 'latency')}": name for name in timings}  # as it once was


@lru_cache(maxsize=256)
def _picker(*names: str) -> re.Pattern[bytes]:
    # Anchoring on a literal newline is over a hundred times faster than parsing the page.
    any_name = "|".join(_any_of(list(alike)) for _, alike in groupby(sorted(names), lambda name: name[0]))
    return re.compile(rf"\n({any_name})(\{{[^\n]{{0,2000}}\}})? +([-+\d.eE]{{1,30}})(?![^ \r\n])".encode())


def _any_of(names: list[str]) -> str:
    """Their common beginning is compared once for each line, not once for each name."""
    common = commonprefix(names)  # noqa: RUF071 (these are no paths)
    return f"{common}(?:{'|'.join(name.removeprefix(common) for name in names)})"


@lru_cache(maxsize=4096)
def labels_in(text: bytes) -> dict[str, str]:
    return dict(_LABEL.findall(text.decode(errors="replace")))


def parse_page(page: bytes, profile: Profile) -> Iterator[Series]:
    prefix = ""
    # A page is sorted by name, so the search from its end is short.
    if page.rfind(b"\nworkqueue_") < 0 and (at := page.find(b"_workqueue_")) > 0:
        prefix = re.split(rb"\W", page[max(0, at - 100) : at + 1])[-1].decode()
    for match in _picker(*metric_names(profile, prefix)).finditer(page if page[:1] == b"#" else b"\n" + page):
        try:
            yield match[1].decode(), labels_in(match[2] or b""), float(match[3])
        except ValueError:
            continue


def fold(
    before: Metrics | None,
    series: Iterable[Series],
    profile: Profile,
    at: float,
    source: str,
    most_queues: int = 500,
    put_off: float = 0,
) -> Metrics | None:
    """The next state, or None if no series is of a known family."""
    queues: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    requests: dict[str, float] = defaultdict(float)
    totals: dict[str, float] = defaultdict(float)
    gauges: dict[str, bool] = {}
    elections, hosts = set[str](), set[str]()
    store_versions: dict[str, int] = {}
    watched: dict[str, list[float]] = defaultdict(list)
    unread, of_its_client = iter(series), _client_series(profile.client_metrics)
    for name, labels, value in islice(unread, SERIES_A_QUEUE * most_queues):
        if not math.isfinite(value):
            continue
        for check, rule in profile.metric_rules.items():
            if _is(name, rule.name) and rule.labels.items() <= labels.items():
                watched[check].append(value)
        if name == _STORE_VERSION:
            resource = clean(f"{labels.get('resource')}.{labels.get('group')}", 300)
            store_versions[resource] = max(store_versions.get(resource, 0), int(value))
        elif of_its_client.get(name) == _RESPONSES:
            code, method = labels.get("code", "")[:7], labels.get("method", "")
            hosts.add(labels.get("host", ""))
            if method != "POST":  # 429 is also how a PodDisruptionBudget refuses an eviction
                totals[load.REQUESTS] += value
                totals[load.REJECTED] += value if code == "429" else 0
            if method in (load.GET, load.PUT):
                totals[method] += value
            if code.startswith("2") or method == load.GET or code == "401":
                requests["ok" if code.startswith("2") else code] += value
        elif name in load.MEMORY or name in of_its_client:
            totals[of_its_client.get(name, name)] += value
        elif name == "leader_election_master_status":
            gauges["leader"] = gauges.get("leader", False) or value > 0
            elections.add(clean(labels.get("name", ""), 253))
        elif _is(name, profile.synced_gauge):
            gauges["synced"] = gauges.get("synced", True) and value > 0
        elif _is(name, profile.work_counter):
            queue = queues[_counted_for(labels, profile)]
            queue["results"] += max(0, value - profile.startup_work)
            queue["errors"] += value if _is_failure(labels) else 0
            queue["unlabelled"] = not labels.keys() & _CONTROLLER_LABELS
        elif _is(name, profile.error_counter):
            queues[_counted_for(labels, profile)]["errors"] += value
        elif field := _RUNTIME.get(name.removeprefix("controller_runtime_")):
            queue = queues[labels.get("controller", "")]
            queue[field] += value
            queue[_RESULTS.get(labels.get("result", ""), "other")] += value
        elif field := _WORKQUEUE.get(name.partition("workqueue_")[2]):
            queues[labels.get("name", "")][field] += value
    if not (queues or requests or gauges or store_versions or watched):
        return None
    # Without the duration's count, which monitoring set-ups often drop, work shows as adds that left the queue.
    counts_work = any("done" in values or "results" in values for values in queues.values())
    earlier = {queue.name: queue for queue in before.queues} if before else {}
    then = before.at if before else None
    names = {name: clean(name, 100) for name in sorted(queues)[:most_queues]}
    grown = [code for code, total in requests.items() if before and total > before.requests.get(code, 0)]
    refusals = (*(before.refusals if before else ()), *((at, code) for code in grown if code != "ok"))
    return Metrics(
        at=at,
        first_at=before.first_at if before else at,
        put_off=put_off,
        source=source,
        queues=tuple(
            _queue(safe, queues[name], counts_work, earlier.get(safe), then, at, at - put_off)
            for name, safe in names.items()
        ),
        leader=gauges.get("leader"),
        elections=tuple(sorted(elections)[:20]),
        synced=gauges.get("synced"),
        synced_at=at if gauges.get("synced") else before.synced_at if before else None,
        requests=dict(list(requests.items())[:50]),
        api_servers=sum(not host.startswith(_ITS_OWN_CLUSTER) for host in hosts) or int(bool(hosts)),
        accepted_after=then if "ok" in grown else before.accepted_after if before else None,
        refusals=refusals[-8:],
        load=load.fold_load(before.load if before else Load(), totals, then, at, at - put_off),
        cut_short=len(queues) > most_queues or next(unread, None) is not None,
        store_versions=store_versions,
        watched={
            check: _watched(profile.metric_rules[check], values, before.watched.get(check) if before else None, at)
            for check, values in watched.items()
        },
    )


def _is(name: str, configured: str | None) -> bool:
    return configured in (name, name.removesuffix("_total"))


def _counted_for(labels: dict[str, str], profile: Profile) -> str:
    return next(filter(None, map(labels.get, _CONTROLLER_LABELS)), None) or profile.work_counter or "work"


def _watched(rule: MetricRule, values: list[float], before: Watched | None, at: float) -> Watched:
    lowest, highest = -math.inf if rule.min is None else rule.min, math.inf if rule.max is None else rule.max
    total, stray = sum(values), next((value for value in values if not lowest <= value <= highest), None)
    before = before or Watched(total=total, moved_at=at)
    moved_at = before.moved_at if total == before.total else at
    return Watched(
        total=total, moved_at=moved_at, stray=stray, stray_since=None if stray is None else before.stray_since or at
    )


def _beat(before: Queue, then: float, depth: float) -> Rhythm:
    pause = then - (before.succeeded_after or 0)
    if not before.rhythm or pause > _LONGEST_BEAT or depth > 1:
        return Rhythm(then)
    return Rhythm(before.rhythm.since, before.rhythm.beats + 1, max(pause, _FORGETTING * before.rhythm.pause))


def _is_failure(labels: dict[str, str]) -> bool:
    return any(_FAILURE.search(labels[name]) for name in _OUTCOME_LABELS if name in labels)


def _queue(
    name: str,
    values: dict[str, float],
    counts_work: bool,
    before: Queue | None,
    then: float | None,
    at: float,
    due_at: float,
) -> Queue:
    has_depth, counts_errors = "depth" in values, "results" in values or "errors" in values
    done = values.get("results", values["done"]) if counts_work else max(0, values["adds"] - values["depth"])
    errors, retries, polls = values["errors"], values["retries"], values["polls"]
    if before is None or done < before.done or values["adds"] < before.adds:
        before = Queue(name=name)  # new, or its counters were reset: all that they show is growth
    succeeded, failed = done - errors - retries > before.successes, errors > before.errors
    finished = done - errors - retries - polls > before.successes - before.polls
    arrived = values["adds"] > before.adds if values["adds"] else done > before.done
    added = [Adds(then, at, values["adds"] - before.adds)] if then and values["adds"] > before.adds else []
    failing_since = None if succeeded else before.failing_since or (due_at if failed else None)
    taken = values["taken"] - before.taken
    longest = values["longest"] or values["unfinished"]  # some releases of Knative set only the latter
    active = values.get("active", float(longest > 0))
    return Queue(
        name=name,
        depth=values["depth"],
        adds=values["adds"],
        done=done,
        errors=errors,
        retries=retries,
        polls=polls,
        active=active,
        workers=values.get("workers"),
        longest=longest,
        unfinished=values["unfinished"],
        rate=(done - before.done) / (at - then) if then and at > then else 0,
        poll_rate=(polls - before.polls) / (at - then) if then and at > then else 0,
        drain_rate=(before.depth - values["depth"]) / (at - then) if then and at > then else 0,
        waited=values["waited"],
        taken=values["taken"],
        wait=(values["waited"] - before.waited) / taken if then and taken > 0 else before.wait,
        has_depth=has_depth,
        counts_errors=counts_errors,
        is_side_job=is_side_job(name),
        is_counter=bool(values["unlabelled"]),
        finished_after=then if finished else before.finished_after,
        added_at=at if then and arrived else before.added_at,
        recent_adds=(*before.recent_adds, *added)[-_MOST_ADDS:],
        succeeded_after=then if succeeded else before.succeeded_after,
        failed_at=at if failed else before.failed_at,
        polled_at=at if polls > before.polls else before.polled_at,
        failing_since=failing_since,
        retrying_since=None if succeeded else before.retrying_since or (due_at if retries > before.retries else None),
        rhythm=_beat(before, then, values["depth"]) if succeeded and then else before.rhythm,
        pace=fold_pace(before.pace, values["worked"], values["done"], failed, at, due_at),
        is_untaken=bool(before.depth and values["depth"] and done == before.done and not active),
        starved_since=(before.starved_since or due_at) if values["depth"] and not (done or active) else None,
    )
