"""The shapes that the API promises, for OpenAPI."""

from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from django.http import HttpRequest, JsonResponse
from ninja import Field
from pydantic import BaseModel

from dashboard.store.silences import Matcher
from probes.model import Kind, Restart, Severity, Status

Item = TypeVar("Item")
Limit = Annotated[int, Field(ge=1, le=1000)]
Serial = Annotated[int, Field(ge=0, lt=2**62)]


class Problem(BaseModel):
    code: str
    message: str


class Error(BaseModel):
    error: Problem


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None


class Gap(BaseModel):
    source: str
    reason: str
    remedy: str


class Evidence(BaseModel):
    source: str
    at: datetime
    text: str


class Step(BaseModel):
    text: str
    command: str


class Finding(BaseModel):
    id: str
    check: str
    about: str
    severity: Severity
    pending: bool
    accepted: str | None
    since: datetime
    summary: str
    remedy: str
    steps: list[Step]
    cycle: list[str]
    caused_by: list[str]
    evidence: list[Evidence]
    docs: str


class Pod(BaseModel):
    name: str
    state: str
    ready: bool
    leader: bool
    restarts: int


class Subject(BaseModel):
    id: str
    cluster: str
    kind: Kind
    namespace: str | None
    name: str
    status: Status
    summary: str
    restart: Restart | None
    restart_reason: str
    image: str | None
    labels: dict[str, str]
    pods: list[Pod]
    witnesses: list[str]
    gaps: list[Gap]
    findings: list[Finding]


class Cluster(BaseModel):
    name: str
    status: Status
    labels: dict[str, str]
    evidence_at: datetime | None
    worker: str | None
    counts: dict[str, int]


class Root(Finding):
    subject: str


class Incident(BaseModel):
    id: str
    cluster: str
    root: Root
    subjects: list[str]
    severity: Severity
    restart: Restart
    opened_at: datetime
    resolved_at: datetime | None


class Transition(BaseModel):
    seq: int
    subject: str
    before: Status | None = Field(alias="from")
    to: Status | None
    at: datetime


class Silence(BaseModel):
    id: int
    matcher: Matcher
    author: str
    reason: str
    created_at: datetime
    expires_at: datetime


def answers(model: Any, *errors: int, status: int = 200) -> dict[int, Any]:
    return {status: model, **dict.fromkeys((400, 401, 403, 503, *errors), Error)}


def page(request: HttpRequest, items: list[dict[str, Any]], limit: int, key: str = "id") -> JsonResponse:
    """`items` holds one more than the limit if there is a next page."""
    query = request.GET.copy()
    following = None
    if len(items) > limit:
        query["after"] = items[limit - 1][key]
        following = request.build_absolute_uri(f"?{query.urlencode()}")
    return JsonResponse({"items": items[:limit], "next": following})
