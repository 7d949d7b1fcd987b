from typing import Any

from celery import Celery
from django.conf import settings
from redis.connection import parse_url

WATCH = "kubevitals.watch_cluster"


def _tls(url: str) -> dict[str, Any] | None:
    """Left alone, Celery verifies nothing. These are redis-py's defaults, which the URL's `ssl_` options override."""
    given = {key: value for key, value in parse_url(url).items() if key.startswith("ssl_")}
    return {"ssl_cert_reqs": "required", "ssl_check_hostname": True, **given} if url.startswith("rediss") else None


def queue_of(worker: str) -> str:
    return f"kubevitals.{worker}"


_URL = settings.REDIS_URL
app = Celery("kubevitals", include=["dashboard.worker.tasks"], fixups=[])
app.conf.update(
    broker_url=_URL.partition("?")[0] if _tls(_URL) else _URL.replace("unix://", "redis+socket://"),
    broker_use_ssl=_tls(_URL),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 2},
    task_default_queue="kubevitals",
    task_ignore_result=True,
    task_publish_retry=False,
    worker_disable_prefetch=True,  # a full worker must leave clusters in the queue for the others
    worker_cancel_long_running_tasks_on_connection_loss=False,  # a watch needs no Redis
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
