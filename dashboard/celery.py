from celery import Celery
from django.conf import settings

WATCH = "kubevitals.watch_cluster"

app = Celery("kubevitals", include=["dashboard.worker.tasks"], fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL.replace("unix://", "redis+socket://"),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 2},
    task_default_queue="kubevitals",
    task_ignore_result=True,
    task_publish_retry=False,
    worker_disable_prefetch=True,  # a full worker must leave clusters in the queue for the others
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
