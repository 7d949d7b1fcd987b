"""The Celery worker, which watches clusters."""
