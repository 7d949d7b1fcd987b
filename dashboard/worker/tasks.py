from dashboard.celery import WATCH, app
from dashboard.worker.loop import watch_loop


@app.task(name=WATCH)
def watch_cluster(name: str) -> None:
    """Runs for as long as this worker owns the cluster. A duplicate ends at once."""
    watch_loop.watch(name)
