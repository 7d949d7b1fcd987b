"""Tells people, in few messages, through any chat or pager service that apprise knows."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import parse_qs, quote, urlencode

from django.conf import settings
from django.db.models import Max

from dashboard.config import AppriseReceiver
from dashboard.keeper.notify.channel import Channel, Parcel
from dashboard.keeper.notify.transport import Undelivered, request
from dashboard.keeper.notify.wording import Text, fault_of, text_of
from dashboard.models import Cluster, Notification
from dashboard.store.message import Message
from dashboard.store.outbox import UNDELIVERED

_TYPES = {"critical": "failure", "warning": "warning", "info": "info", "already over": "info", "resolved": "success"}
_PRIORITIES = {"critical": "1", "warning": "3", "info": "5", "already over": "5", "resolved": "5"}
_ALERT_APIS = {"opsgenie": "OPSGENIE_API_LOOKUP", "jira": "JIRA_API_LOOKUP"}
_UNTOLD = "the service refused it or cannot be reached; try the URL with `apprise -vv`"
# In group_waits. A page waits for a lull among its like from other clusters, but not for long.
_LULL, _LONGEST_WAIT = 1 / 3, 2


class _Wave(NamedTuple):
    """A fault that was told as still spreading. Until there is a lull, the clusters that it reaches are no news."""

    thread: str
    lull_at: float


class Apprise(Channel[AppriseReceiver]):
    """Alerts that were told in one message are a thread. Its end is told when the last of them is over."""

    most_in_a_parcel = 5000

    def __init__(self, receiver: AppriseReceiver) -> None:
        super().__init__(receiver)
        self._reached: dict[tuple[str, Text], set[str]] = {}  # for each message that has reached only some channels
        self._waves: dict[tuple[str, ...], _Wave] = {}  # by fault

    def pack(self, owed: Sequence[Notification], now: float) -> Parcel | None:
        first = owed[0]
        if first.resolved_at:
            return self._end_of_thread(first, owed)
        is_over, fault, wait = bool(first.alert.closed_at), fault_of(first.message), settings.CONFIG.group_wait
        pages = [each for each in owed if not each.resolved_at and bool(each.alert.closed_at) == is_over]
        alike = [each for each in pages if is_over or fault_of(each.message) == fault]
        lull_at = max(each.owed_at for each in alike) + _LULL * wait
        if (wave := self._waves.pop(fault, None)) and not is_over and first.owed_at < wave.lull_at:
            self._waves[fault] = _Wave(wave.thread, lull_at)
            return Parcel(alike, thread=wave.thread)
        has_company = Cluster.objects.filter(watched=True).count() > 1
        if has_company and now < min(max(first.owed_at + wait, lull_at), first.owed_at + _LONGEST_WAIT * wait):
            return None
        recent = self._recent_pages(now)
        if len(recent) < self.receiver.rate_limit:
            pages = alike
        elif now < recent[-1] + self.receiver.rate_period / self.receiver.rate_limit:
            return None
        clusters = {each.message["cluster"] for each in alike}
        is_spreading = len(clusters) > 1 and now < lull_at and pages is alike and not is_over
        text = text_of([each.message for each in pages], "already over" if is_over else "", is_spreading)

        def send() -> None:
            self._tell(text, first.alert.key)
            if is_spreading:
                self._waves[fault] = _Wave(first.alert.key, lull_at)

        return Parcel(pages, send, first.alert.key)

    def fire_and_resolve(self, message: Message, now: float) -> None:
        self._tell(text_of([message]), message["key"])
        self._tell(text_of([message], "resolved"), message["key"])

    def _tell(self, text: Text, key: str) -> None:
        _hand_over(self._url, text, key, self._reached.setdefault((key, text), set()))
        self._reached = {message: reached for message, reached in self._reached.items() if message[0] != key}

    @property
    def _url(self) -> str:
        return self.receiver.apprise.reveal()

    def _recent_pages(self, now: float) -> list[float]:
        sent = Notification.objects.filter(sent_at__gt=now - self.receiver.rate_period, state="sent", resolved_at=None)
        threads = sent.filter(receiver=self.receiver.name).values_list("alert__thread").annotate(at=Max("sent_at"))
        return sorted(at for _, at in threads)

    def _end_of_thread(self, end: Notification, owed: Sequence[Notification]) -> Parcel:
        thread = end.alert.thread
        if not thread and _keeps_alerts(self._url):  # an attempt that got no answer may have opened one
            return Parcel([end], partial(self._tell, text_of([end.message], "resolved"), end.alert.key))
        told = Notification.objects.filter(receiver=self.receiver.name, alert__thread=thread).exclude(alert__thread="")
        pages = told.filter(resolved_at=None).select_related("alert").order_by("id")
        ends = [each for each in owed if each.resolved_at and each.alert.thread == thread] if thread else [end]
        if told.exclude(resolved_at=None).exclude(UNDELIVERED).count() + len(ends) < pages.count() or not pages:
            return Parcel(ends)
        was_told_as_over = all(page.alert.closed_at and page.alert.closed_at <= (page.sent_at or 0) for page in pages)
        if was_told_as_over and not _keeps_alerts(self._url):
            return Parcel(ends)
        text = text_of([page.message for page in pages], "resolved")
        return Parcel(ends, partial(self._tell, text, thread))


def _keeps_alerts(url: str) -> bool:
    """Such a service goes on paging until it is told of the end."""
    return url.partition("://")[0] in ("pagerduty", *_ALERT_APIS)


def _hand_over(url: str, text: Text, key: str, reached: set[str]) -> None:
    """`reached` gathers the Slack channels that took it, which another attempt leaves out."""
    import apprise  # slow to import, and most deployments do without

    scheme, services = url.partition("://")[0], apprise.Apprise()
    if not services.add(_with_handle(url, scheme, text, key)):
        raise Undelivered("apprise does not understand its URL", is_refusal=True)
    service: Any = services[0]
    if scheme in _ALERT_APIS and text.mood == "resolved":
        _close(service, scheme, key)
        return
    title = text.title if service.title_maxlen else text.first_line
    room = service.body_maxlen - (0 if service.title_maxlen else len(f"{title}\r\n".encode()))
    body = text.body() if service.overflow_mode == "split" else text.body(room)

    def notify() -> None:
        with services.notify(body, title, _TYPES[text.mood], body_format="text") as result:
            if not result:
                status = re.search(r"error=(\d{3})", " ".join(entry.message for entry in result.logs()))
                raise Undelivered.answering(int(status[1])) if status else Undelivered(_UNTOLD)

    if service.service_name == "Slack" and len(service.channels) > 1:
        _to_each_channel(service, notify, reached)
    else:
        notify()


def _to_each_channel(slack: Any, notify: Callable[[], None], reached: set[str]) -> None:
    """apprise gives one result for them all."""
    failures = []
    for channel in [each for each in slack.channels if each not in reached]:
        slack.channels = [channel]
        try:
            notify()
            reached.add(channel)
        except Undelivered as failure:
            failures.append(failure)
    if failures:
        raise min(failures, key=lambda failure: failure.is_refusal)


def _with_handle(url: str, scheme: str, text: Text, key: str) -> str:
    """So that the end closes the page, rather than opening another."""
    _, has_query, query = url.partition("?")
    if scheme == "pagerduty":
        handle = {"action": "map", "dedup": key}
    elif scheme in _ALERT_APIS:
        priority = {} if "priority" in parse_qs(query) else {"priority": _PRIORITIES[text.mood]}
        handle = {"action": "new", "alias": key, **priority}
    else:
        return url
    return f"{url}{'&' if has_query else '?'}{urlencode(handle)}"


def _close(service: Any, scheme: str, alias: str) -> None:
    """apprise closes only what it remembers having opened, and it forgets at each restart."""
    api = getattr(import_module(f"apprise.plugins.{scheme}"), _ALERT_APIS[scheme])[service.region_name]
    request(
        "POST",
        f"{api}/{quote(alias)}/close?identifierType=alias",
        json={"source": "kubevitals"},
        headers={"Authorization": f"GenieKey {service.apikey}"},
        verify=service.verify_certificate,
    )


CHANNEL = Apprise
