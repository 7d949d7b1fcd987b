"""The filter by time that History and Incidents share."""

import time
from datetime import datetime
from typing import Any

from django import forms

PERIODS = {"1h": 3600, "6h": 6 * 3600, "24h": 86400, "7d": 7 * 86400}


class PeriodFilters(forms.Form):
    """A filter that is not valid is left out, and named on the page."""

    q = forms.CharField(required=False)
    period = forms.ChoiceField(required=False, choices=[(period, period) for period in PERIODS])
    until = forms.DateTimeField(required=False)
    zone = forms.RegexField(r"^[-+](0\d|1[0-4]):[0-5]\d$", required=False)  # the browser's, at that time

    @property
    def given(self) -> dict[str, Any]:
        self.is_valid()
        return self.cleaned_data

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        typed, zone, period = (self.given.get(name) for name in ("until", "zone", "period"))
        if typed and zone:
            typed = typed.replace(tzinfo=datetime.strptime(zone, "%z").tzinfo)
        until = typed.timestamp() if typed else None
        return (until or time.time()) - PERIODS[period] if period else None, until
