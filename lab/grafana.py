"""The Grafana dashboard for /metrics. `make chart-files` writes it."""

from typing import Any, NamedTuple

_SCOPE = 'cluster=~"$cluster", namespace=~"$namespace"'
_EACH, _LEGEND = "cluster, namespace, name", "{{cluster}} {{namespace}}/{{name}}"
_SOURCE = {"type": "prometheus", "uid": "$datasource"}
_COLUMNS, _WIDTHS = 24, {"stat": (6, 4), "table": (12, 8), "timeseries": (12, 8)}


class Panel(NamedTuple):
    kind: str
    title: str
    query: str  # every web process reports the same state, so each takes the maximum
    unit: str = "short"
    legend: str = _LEGEND
    alarm: str = ""  # the colour of a figure above 0


def _controllers(statuses: str) -> str:
    """0 if there are none such, and no data if kubevitals is not scraped, which must not look like 0."""
    chosen = f'kubevitals_subject_status{{kind="controller", {_SCOPE}, status=~"{statuses}"}}'
    return f"count(max by ({_EACH}) ({chosen})) or 0 * max(kubevitals_build_info)"


def _worst(series: str, more: str = "") -> str:
    return f"topk(10, max by ({_EACH}) (kubevitals_{series}{{{_SCOPE}{more}}}))"


_LAGS = f"max by ({_EACH}, le) (rate(kubevitals_controller_lag_seconds_bucket{{{_SCOPE}}}[$__rate_interval]))"
PANELS = (
    Panel("stat", "Failing controllers", _controllers("failing"), alarm="red"),
    Panel("stat", "Degraded", _controllers("degraded"), alarm="orange"),
    Panel("stat", "Unknown, unverified or starting", _controllers("unknown|unverified|starting"), alarm="yellow"),
    Panel("stat", "Healthy", _controllers("healthy")),
    Panel(
        "table",
        "Failing, degraded or unknown",
        f'max by (kind, {_EACH}, status) (kubevitals_subject_status{{{_SCOPE}, status=~"failing|degraded|unknown"}})',
    ),
    Panel("table", "Bad vital signs", f'max by ({_EACH}, sign) (kubevitals_vital_level{{{_SCOPE}, level="bad"}})'),
    Panel("timeseries", "Life: restarts", _worst("controller_restarts")),
    Panel("timeseries", "Lag: 90th percentile", f"topk(10, histogram_quantile(0.9, {_LAGS}) >= 0)", "s"),
    Panel("timeseries", "Lag: oldest change that waits", _worst("controller_oldest_waiting_seconds"), "s"),
    Panel("timeseries", "Results: failing objects", _worst("controller_objects", ', state="failing"')),
    Panel("timeseries", "Errors a minute", _worst("controller_errors_per_minute")),
    Panel("timeseries", "Load: queued items", _worst("controller_queued_items")),
    Panel("timeseries", "Load: memory against its limit", _worst("controller_memory_limit_ratio"), "percentunit"),
    Panel("timeseries", "Churn: reconciles a second", _worst("controller_reconciles_per_second")),
    Panel(
        "timeseries",
        "Lowest availability over 30 days",
        f"bottomk(10, min by ({_EACH}) (kubevitals_availability_ratio{{{_SCOPE}}}))",
        "percentunit",
    ),
    Panel(
        "timeseries",
        "Age of each cluster's evidence",
        'topk(10, max by (cluster) (kubevitals_evidence_age_seconds{cluster=~"$cluster"}))',
        "s",
        "{{cluster}}",
    ),
)


def dashboard() -> dict[str, Any]:
    panels, x, y = [], 0, 0
    for number, panel in enumerate(PANELS, 1):
        width, height = _WIDTHS[panel.kind]
        panels.append({"id": number, "gridPos": {"x": x, "y": y, "w": width, "h": height}, **_panel(panel)})
        x, y = (0, y + height) if x + width == _COLUMNS else (x + width, y)
    variables = [
        {"name": "datasource", "type": "datasource", "query": "prometheus"},
        _choice("cluster", "kubevitals_subject_status"),
        _choice("namespace", 'kubevitals_subject_status{cluster=~"$cluster"}'),
    ]
    return {
        "uid": "kubevitals",
        "title": "kubevitals",
        "schemaVersion": 39,
        "refresh": "1m",
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": variables},
        "panels": panels,
    }


def _choice(label: str, series: str) -> dict[str, Any]:
    every = {"multi": True, "includeAll": True, "allValue": ".*", "current": {"text": "All", "value": "$__all"}}
    query = {"type": "query", "datasource": _SOURCE, "query": f"label_values({series}, {label})", "refresh": 2}
    return {"name": label, "sort": 1, **query, **every}


def _panel(panel: Panel) -> dict[str, Any]:
    target = {"refId": "A", "expr": panel.query}
    defaults: dict[str, Any] = {"unit": panel.unit}
    more: dict[str, Any] = {}
    if panel.kind == "stat":
        steps = [{"color": "text", "value": None}, {"color": panel.alarm or "green", "value": 1}]
        defaults["thresholds"] = {"mode": "absolute", "steps": steps}
    elif panel.kind == "table":
        more["transformations"] = [{"id": "organize", "options": {"excludeByName": {"Time": True, "Value": True}}}]
        target["format"] = "table"
    how = {"legendFormat": panel.legend} if panel.kind == "timeseries" else {"instant": True}
    return {
        "type": panel.kind,
        "title": panel.title,
        "datasource": _SOURCE,
        "targets": [{**target, **how}],
        "fieldConfig": {"defaults": defaults, "overrides": []},
        **more,
    }
