"""One shape for every error: JSON for programs, a page for people."""

import sys
from http import HTTPStatus

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string


def is_for_programs(request: HttpRequest) -> bool:
    return request.path.startswith(("/api/", "/metrics"))


def refusal(request: HttpRequest, status: int, message: str, code: str = "") -> HttpResponse:
    phrase = HTTPStatus(status).phrase
    if is_for_programs(request):
        error = {"code": code or phrase.lower().replace(" ", "-"), "message": message}
        return JsonResponse(
            {"error": error}, status=status, headers={"WWW-Authenticate": "Bearer"} if status == 401 else {}
        )
    return HttpResponse(
        render_to_string("error.html", {"title": phrase, "message": message, "banner": settings.CONFIG.web.banner}),
        status=status,
    )


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 400, "The request is malformed, or larger than the limit of 64 KiB.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    told = (
        exception.args[0]
        if exception.args and isinstance(exception.args[0], str)
        else "There is nothing at this address."
    )
    return refusal(request, 404, told)


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), DatabaseError):
        return refusal(request, 503, "The database cannot be read.")
    return refusal(request, 500, "Something went wrong; kubevitals' log has the details.")
