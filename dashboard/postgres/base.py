"""Django's PostgreSQL backend, with nothing that a pooler in transaction mode would refuse or lose."""

from typing import Any, Self

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout


class _Connection(psycopg.Connection[Any]):
    refusal = ""  # why the latest attempt failed; the pool keeps that to itself

    @classmethod
    def connect(cls, *arguments: Any, **options: Any) -> Self:
        try:
            connection = super().connect(*arguments, **options)
        except psycopg.Error as error:
            cls.refusal = str(error)
            raise
        cls.refusal = ""
        return connection


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, settings: dict[str, Any], *arguments: Any) -> None:
        settings["OPTIONS"]["pool"]["connection_class"] = _Connection
        super().__init__(settings, *arguments)

    def get_new_connection(self, conn_params: Any) -> Any:
        try:
            return super().get_new_connection(conn_params)
        except PoolTimeout as timeout:
            raise psycopg.OperationalError(_Connection.refusal or str(timeout)) from None

    def _set_autocommit(self, autocommit: bool) -> None:
        """Each transaction begins here. A frozen process must not keep its locks."""
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if not autocommit:
            with self.wrap_database_errors:
                patience = int(1000 * self.settings_dict["IDLE_SECONDS"])
                self.connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = {patience}")
