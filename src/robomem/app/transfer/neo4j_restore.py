"""Rebuilds a lost robot's memory from Neo4j."""

from contextlib import closing

from robomem.app.graph_wiring import connection_for, graph_sync
from robomem.app.models import pin_name
from robomem.app.progress import progress_bar
from robomem.app.settings import Settings
from robomem.fleet.restore import queue_fact_extraction, store_restored
from robomem.graph.restoring import count_records, read_copies, read_robots
from robomem.recall.wording import counted
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.sharing import RestoreSummary, RobotProfile
from robomem.records.times import now
from robomem.store.peers import note_peer
from robomem.store.store import Store


def _profile_of(robot: str, robots: dict[str, RobotProfile]) -> RobotProfile:
    if robot not in robots:
        known = f"it has {', '.join(map(repr, sorted(robots)))}" if robots else "it has none"
        raise BadInput(f"Neo4j has no robot called {robot!r}; {known}")
    return robots[robot]


def restore(store: Store, settings: Settings, robot: str, progress: bool) -> RestoreSummary:
    """Add the robot's records that the store lacks. An interrupted restore can be run again."""
    if store.sequence and robot != store.robot:
        raise BadInput(
            f"{store.folder} is the memory of {store.robot!r}; restore {robot!r} into a new folder"
        )
    records = 0
    with closing(connection_for(settings)) as connection, connection.session() as session:
        profile = _profile_of(robot, read_robots(session))
        _adopt_identity(store, robot, profile)
        with progress_bar(progress, "restoring", count_records(session, robot), "records") as bar:
            for copies in read_copies(session, robot, profile, settings.fleet):
                records += len(store_restored(store, copies))
                bar.update(sum(copy.record.origin == robot for copy in copies))
    if records:
        queue_fact_extraction(store)
    # The sync claims the lost memory's nodes in the graph, and fetches other robots' records.
    with closing(graph_sync(store, settings)) as sync:
        sync.flush()
    store.finish_purge()
    missing = sum(not store.files.path(evidence).exists() for evidence in store.scan(Evidence))
    return RestoreSummary(
        robot=robot,
        records=records,
        received=sync.received,
        missing_files=missing,
        notice="Keyframes, crops and voice clips are not in Neo4j, so they are not restored"
        f" ({counted(missing, 'file')}). Faces, voices and objects are still recognised.",
    )


def _adopt_identity(store: Store, robot: str, profile: RobotProfile) -> None:
    with store.transaction():
        if not store.sequence:
            store.set_meta("robot", robot)
            for name in ("time_zone", "model_set"):
                if value := getattr(profile, name):
                    store.set_meta(name, value)
        for role, model in profile.models.items():
            store.setdefault_meta(pin_name(role), model)
        store.set_meta("restored", now().isoformat())
        # Note the lost memory as a peer of this one, since its records are still in the graph.
        note_peer(store, robot)
    store.robot = robot
