"""Builds the Neo4j connection and sync from the settings. The driver is imported at first use."""

from typing import TYPE_CHECKING

from robomem.app.graph_placements import present_placements
from robomem.app.ingestion.spools import empty_spools
from robomem.app.models import Models
from robomem.app.settings import Settings
from robomem.records.erasures import Erasure, is_person
from robomem.records.errors import BadInput
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.fleet.receiver import Receiver
    from robomem.graph.connection import Connection
    from robomem.graph.sync import GraphSync


def _address(settings: Settings) -> tuple[str, str, str | None, str | None]:
    if not settings.neo4j_uri:
        raise BadInput("NEO4J_URI is not set, so there is no Neo4j to write to or read from")
    return (
        settings.neo4j_uri,
        settings.neo4j_username,
        settings.neo4j_password,
        settings.neo4j_database,
    )


def connection_for(settings: Settings) -> "Connection":
    from robomem.graph.connection import Connection

    return Connection(*_address(settings))


def receiver_for(store: Store, settings: Settings) -> "Receiver":
    from robomem.fleet.identity_matching import IdentityMatcher
    from robomem.fleet.receiver import Receiver
    from robomem.memory.galleries import Galleries
    from robomem.models.thresholds import THRESHOLDS, thresholds_for

    def clear_spools(erasure: Erasure) -> None:
        if erasure.until or (erasure.reason == "user" and any(map(is_person, erasure.erased))):
            empty_spools(store, erasure.since, erasure.until or erasure.time)

    identities = IdentityMatcher(store, Galleries(store, thresholds_for), THRESHOLDS)
    models = Models(settings, store)
    return Receiver(store, identities, clear_spools, lambda: models.get("masked_lm"))


def graph_sync(store: Store, settings: Settings) -> "GraphSync":
    address = _address(settings)
    from robomem.graph.sync import GraphSync

    receiver = receiver_for(store, settings) if settings.fleet else None
    return GraphSync(store, *address, receiver, locator=present_placements)
