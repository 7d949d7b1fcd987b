"""Stand-ins for the chat and pager services that the manual names. Each enforces its API's published limits."""

import json
import re
from urllib.parse import urlsplit

from lab.receiver import Receiver


class StandIn(Receiver):
    address = ""  # as a user writes it for apprise
    keeps_alerts = False

    def __init__(self):
        super().__init__()
        self.open, self.texts = {}, []

    def judge(self, path, body):
        try:
            return self.status if self.status != 200 else self.take(urlsplit(path), body)
        except (AssertionError, KeyError):
            return 400


class PagerDuty(StandIn):
    """Events API v2."""

    address, keeps_alerts = "pagerduty://routing@key", True

    def take(self, url, body):
        event = json.loads(body)
        assert url.path == "/v2/enqueue" and len(body) <= 512_000 and 0 < len(event["dedup_key"]) <= 255
        if event["event_action"] == "resolve":
            self.open.pop(event["dedup_key"], None)
        else:
            payload = event["payload"]
            assert event["event_action"] == "trigger" and 0 < len(payload["summary"]) <= 1024 and payload["source"]
            assert payload["severity"] in ("critical", "error", "warning", "info")
            self.open[event["dedup_key"]] = payload["severity"] == "critical"
            self.texts.append(payload["summary"])
        return 202


class Opsgenie(StandIn):
    """Alert API v2. It cuts a longer field short; here that is a refusal, so that a test sees it."""

    address, keeps_alerts, root = "opsgenie://key", True, "/v2/alerts"
    reply = b'{"requestId": "1"}'

    def take(self, url, body):
        alert = json.loads(body)
        if closing := re.fullmatch(f"{self.root}/([^/]+)/close", url.path):
            assert url.query == "identifierType=alias"
            self.open.pop(closing[1], None)
        else:
            assert url.path == self.root and 0 < len(alert["message"]) <= 130 and len(alert["alias"]) <= 512
            assert len(alert["description"]) <= 15_000 and alert["priority"] in ("P1", "P2", "P3", "P4", "P5")
            self.open[alert["alias"]] = alert["priority"] == "P1"
            self.texts.append(alert["description"])
        return 202


class Jira(Opsgenie):
    address, root = "jira://key", "/jsm/ops/integration/v2/alerts"


class Slack(StandIn):
    """An incoming webhook."""

    address, reply = "slack://T0000/B0000/token", b"ok"

    def take(self, url, body):
        (attachment,) = json.loads(body)["attachments"]
        assert url.path == "/services/T0000/B0000/token" and 0 < len(attachment["text"]) <= 40_000
        self.texts.append(f"{attachment['title']}\n{attachment['text']}")
        return 200


class Teams(StandIn):
    """A Workflows webhook, which takes an Adaptive Card."""

    address = "workflows://flows.example.test/workflow/signature"

    def take(self, url, body):
        (attachment,) = json.loads(body)["attachments"]
        assert len(body) <= 28_000 and attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
        self.texts.append("\n".join(block.get("text", "") for block in attachment["content"]["body"]))
        return 202


ALL = (PagerDuty, Opsgenie, Jira, Slack, Teams)
