"""The store operations that fleet sync needs beyond the outbox."""

import json
from collections.abc import Iterable

from robomem.store.database import Database
from robomem.store.outbox import Outbox
from robomem.store.search.record_keys import keys_of


class Replica:
    def __init__(self, database: Database):
        self._database = database

    def touch(self, record_ids: Iterable[str]) -> None:
        """Give these records new versions and mark them, so that they are sent to Neo4j again."""
        database = self._database
        with database.transaction():
            for key in keys_of(database, record_ids).values():
                mark = key, database.next_version()
                database.rows("UPDATE records SET version = ?2 WHERE key = ?1", mark)
                Outbox(database).mark([mark])

    def removed_types(self, versions: Iterable[int]) -> dict[str, str]:
        """Return the id and type name of each record that was deleted at one of these versions."""
        return dict(
            self._database.rows(
                "SELECT id, type FROM removals WHERE version IN (SELECT value FROM json_each(?))",
                [json.dumps(list(versions))],
            )
        )
