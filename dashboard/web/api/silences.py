import time
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from ninja import Router

from dashboard.models import Silence
from dashboard.store import silences
from dashboard.web.api import schemas
from dashboard.web.api.schemas import Limit, Page, Serial, answers, page
from probes.text import iso

router = Router(tags=["silences"])


@router.get("/silences", response=answers(Page[schemas.Silence]))
def list_silences(request: HttpRequest, expired: bool = False, after: Serial = 0, limit: Limit = 500) -> JsonResponse:
    """Those in force; with `expired`, all that are kept."""
    rows = Silence.objects.filter(id__gt=after, expires_at__gt=0 if expired else time.time()).order_by("id")
    return page(request, [_json(row) for row in rows[: limit + 1]], limit)


@router.post("/silences", response=answers(schemas.Silence, status=201))
def create_silence(request: Any, payload: silences.NewSilence) -> JsonResponse:
    return JsonResponse(_json(payload.save(request.caller.signing_as(payload.author))), status=201)


@router.delete("/silences/{silence_id}", response=answers(None, 404, status=204))
def expire_silence(request: Any, silence_id: Serial) -> HttpResponse:
    if not silences.expire(silence_id, request.caller.name):
        raise Http404("No such silence is kept.")
    return HttpResponse(status=204)


def _json(row: Silence) -> dict[str, Any]:
    matcher = silences.Matcher.model_construct(subject=row.subject, check=row.check_id or None, labels=row.labels)
    times = {"created_at": iso(row.created_at), "expires_at": iso(row.expires_at)}
    people = {"author": row.author, "ended_by": row.ended_by or None}
    return schemas.Silence(id=row.id, matcher=matcher, reason=row.reason, **people, **times).model_dump()
