"""The DBOS queue of fits. A job's id is its model's id, which is also its only argument."""

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, WorkflowSerializationFormat

APPLICATION = "densitas"
# DBOS runs a job only under the version that queued it. Keep this across releases, or an upgrade strands the queue.
VERSION = "1"
QUEUE = "fits"
WORKFLOW = "fit"

_POLL_SECONDS = 0.04


class FitQueue:
    def __init__(self, engine: sa.Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
            retry_connection_errors=False,
        )

    def register(self, fits_per_worker: int) -> None:
        self._client.register_queue(QUEUE, worker_concurrency=fits_per_worker, polling_interval_sec=_POLL_SECONDS)

    def add(self, connection: sa.Connection, model_id: str) -> None:
        """Queue a fit in the transaction that inserts its model, so that both exist or neither does."""
        self._client.enqueue_in_transaction(
            connection,
            {
                "workflow_name": WORKFLOW,
                "queue_name": QUEUE,
                "workflow_id": model_id,
                "app_version": VERSION,
                "serialization_type": WorkflowSerializationFormat.PORTABLE,
            },
            model_id,
        )
