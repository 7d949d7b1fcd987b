"""`kubevitals migrate`."""

from typing import Any

from dashboard import environment
from probes.errors import UsageError

_MIGRATION_LOCK = 0x6B76


def run(**flags: Any) -> None:
    environment.start_django(**flags)
    from django.core.management import call_command
    from django.db import Error as DatabaseError
    from django.db import connection

    from dashboard.cli.users import add_first_admin

    try:
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":  # several web processes may start at once
                cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            call_command("migrate", verbosity=0, skip_checks=True)
            call_command("createcachetable", verbosity=0)
            add_first_admin()
            if connection.vendor == "postgresql":
                cursor.execute("SELECT pg_advisory_unlock_all()")
    except DatabaseError as error:
        raise UsageError(
            f"cannot use the database ({connection.vendor}, {connection.settings_dict['NAME']}): {error}"
        ) from None
    connection.close()
