"""Checks Neo4j and the language-model endpoint. Each is contacted only if the user set it."""

from collections.abc import Iterator
from contextlib import closing

from robomem.app.doctor.finding import DoctorFinding
from robomem.app.settings import Settings
from robomem.records.chat import Deadline
from robomem.records.errors import RobomemError
from robomem.records.times import now
from robomem.store.health import Health

#: A running sync sends within a second, so a change that waits this long is stuck.
_STUCK_S = 60
_ENDPOINT_DEADLINE = Deadline(30.0)


def check_neo4j(settings: Settings, health: Health | None) -> Iterator[DoctorFinding]:
    if not settings.neo4j_uri:
        mend = "to have the graph, set NEO4J_URI and NEO4J_PASSWORD"
        yield DoctorFinding("server", "skipped", "none is set", mend)
        return
    from robomem.graph.connection import Connection
    from robomem.graph.health import read_graph_health

    account = settings.neo4j_username, settings.neo4j_password, settings.neo4j_database
    synced = None
    try:
        with closing(Connection(settings.neo4j_uri, *account)) as connection:
            graph = read_graph_health(connection, health.meta if health else {})
    except RobomemError as error:
        mend = "start it (`docker compose up neo4j`), or correct the NEO4J_ variables"
        yield DoctorFinding("server", "broken", str(error), mend)
    else:
        synced, text = graph.synced, f"version {graph.version} answers"
        if graph.is_too_old:
            yield DoctorFinding("server", "broken", text, "upgrade it to 5.26 or later")
        else:
            yield DoctorFinding("server", "ok", text)
    if health is not None:
        yield _check_outbox(health.outbox, (now() - synced).total_seconds() if synced else None)


def _check_outbox(waiting: int, silence_s: float | None) -> DoctorFinding:
    text = f"{waiting} changes wait"
    if silence_s is not None:
        text += f"; the last was sent {max(silence_s, 0):.0f} s ago"
    if waiting and (silence_s is None or silence_s > _STUCK_S):
        mend = "run `robomem sync`, or start the memory node with the NEO4J_ variables set"
        return DoctorFinding("outbox", "warning", text, mend)
    return DoctorFinding("outbox", "ok", text)


def check_endpoint(settings: Settings) -> Iterator[DoctorFinding]:
    if not settings.llm_url:
        mend = "to use one, set ROBOMEM_LLM_URL"
        yield DoctorFinding("server", "skipped", "none is set, so answers are found on board", mend)
        return
    from robomem.models.endpoint import Endpoint

    try:
        with closing(Endpoint(settings.llm_url, settings.llm_model, settings.llm_key)) as endpoint:
            form = endpoint.check(_ENDPOINT_DEADLINE)
    except RobomemError as error:
        mend = "start it, or correct ROBOMEM_LLM_URL, ROBOMEM_LLM_MODEL and ROBOMEM_LLM_KEY"
        yield DoctorFinding("server", "broken", str(error), mend)
    else:
        yield DoctorFinding("server", "ok", f"{endpoint.name} answers, by {form}")
