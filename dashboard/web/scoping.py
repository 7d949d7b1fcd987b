"""The scope lives in the link. Every page reads it from its own address, and puts it into each link that it shows."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from django.http import HttpRequest, HttpResponse

from dashboard.models import Cluster
from dashboard.store.scope import Scope
from dashboard.web.errors import refusal
from probes.config.fields import suggestion
from probes.text import clean

_WHOLE_FLEET = Scope()
current: ContextVar[Scope] = ContextVar("scope", default=_WHOLE_FLEET)


def middleware(next_view: Callable[[HttpRequest], HttpResponse]) -> Callable[[Any], HttpResponse]:
    def view(request: Any) -> HttpResponse:
        if request.caller is None:  # on the login page, where a refusal must not name the clusters
            return next_view(request)
        try:
            request.team = Scope.parse(request.GET)  # Django's own `request.scope` is ASGI's
        except ValueError as error:
            if not request.path.startswith("/api/v1/subjects"):  # whose filter has always taken a bare key
                return refusal(request, 400, f"{str(error).capitalize()}.")
            request.team = _WHOLE_FLEET
        if (name := request.team.cluster) and not Cluster.objects.filter(name=name).exists():
            known = Cluster.objects.values_list("name", flat=True)
            return refusal(request, 404, f"There is no cluster {clean(name, 200)}; {suggestion(name[:200], known)}")
        token = current.set(request.team)
        try:
            return next_view(request)
        finally:
            current.reset(token)

    return view
