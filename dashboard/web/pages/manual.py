"""Serves docs/checks.md, which findings link to, so that it is at hand with no network."""

import re
from functools import cache
from pathlib import Path

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

_PACKAGE = Path(__file__).parents[2]


def checks(request: HttpRequest) -> HttpResponse:
    return render(request, "manual.html", {"text": _rendered()})


@cache
def _rendered() -> SafeString:
    source = next(path for root in (_PACKAGE, _PACKAGE.parent) if (path := root / "docs/checks.md").exists())
    html = MarkdownIt("js-default").render(source.read_text("utf-8"))
    return mark_safe(re.sub(r"<h3>([\w-]+)</h3>", r'<h3 id="\1">\1</h3>', html))
