"""Tell a cluster's other processes of a change through Postgres's NOTIFY, so that an idle one need not poll."""

from collections.abc import Callable
from typing import Literal

import sqlalchemy as sa

from densitas_service.chores import repeat
from densitas_service.storage.database import reaching_database

Channel = Literal["densitas_fits", "densitas_changes"]

_QUIET_SECONDS = 5.0  # how late a change is seen if its notice is lost
_RECONNECT_SECONDS = 0.25  # short, as no notice is heard meanwhile


def send(connection: sa.Connection, channel: Channel) -> None:
    """Send a notice when this transaction commits. With SQLite there is no other machine to tell."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"NOTIFY {channel}")


def follow(engine: sa.Engine, channel: Channel, catch_up: Callable[[], None]) -> None:
    """With Postgres, call `catch_up` from a thread: at each notice, on connecting again, and after a quiet spell."""

    def listen() -> None:
        with reaching_database(engine), engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            driver = connection.connection.driver_connection
            assert driver is not None
            try:
                connection.exec_driver_sql(f"LISTEN {channel}")
                while True:
                    catch_up()
                    list(driver.notifies(timeout=_QUIET_SECONDS, stop_after=1))
            finally:
                connection.invalidate()  # it would go on listening in the pool

    if engine.dialect.name == "postgresql":
        repeat(listen, _RECONNECT_SECONDS)
