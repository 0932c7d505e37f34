"""Creates Neo4j's constraints and indexes, all of which work in Community Edition."""

from neo4j import Session

from robomem.graph.vectors import GraphVectorIndex, index_name

#: HNSW's `ef_construction`, at about half of Neo4j's default. That halves the cost of vector
#: indexing, which dominates writes.
_HNSW_CANDIDATES = 48

_STATEMENTS = (
    "CONSTRAINT record_id IF NOT EXISTS FOR (n:Record) REQUIRE n.id IS UNIQUE",
    "CONSTRAINT meaning_id IF NOT EXISTS FOR (n:Meaning) REQUIRE n.id IS UNIQUE",
    "CONSTRAINT value_id IF NOT EXISTS FOR (n:Value) REQUIRE n.id IS UNIQUE",
    "CONSTRAINT memory_id IF NOT EXISTS FOR (n:Memory) REQUIRE n.id IS UNIQUE",
    "CONSTRAINT fleet_id IF NOT EXISTS FOR (n:Fleet) REQUIRE n.id IS UNIQUE",
    "CONSTRAINT robot_name IF NOT EXISTS FOR (n:Robot) REQUIRE n.name IS UNIQUE",
    *(
        f"RANGE INDEX {label.lower()}_{key} IF NOT EXISTS FOR (n:{label}) ON n.{key}"
        for label, key in (
            ("Person", "name"),
            ("Object", "name"),
            ("Place", "name"),
            ("Observation", "time"),
            ("Episode", "time"),
            ("Fact", "time"),
            ("Fact", "edge_until"),
            ("Value", "text"),
        )
    ),
    "RANGE INDEX record_history IF NOT EXISTS FOR (n:Record) ON (n.memory, n.type, n.time)",
    "RANGE INDEX record_feed IF NOT EXISTS FOR (n:Record) ON (n.feed, n.version)",
    "RANGE INDEX removal_feed IF NOT EXISTS FOR (n:Removal) ON (n.memory, n.version)",
    "RANGE INDEX removal_id IF NOT EXISTS FOR (n:Removal) ON n.id",
    "RANGE INDEX withheld_memory IF NOT EXISTS FOR (n:Withheld) ON n.memory",
    "RANGE INDEX outdated_robot IF NOT EXISTS FOR (n:Outdated) ON (n.robot, n.id)",
    "FULLTEXT INDEX texts IF NOT EXISTS FOR (n:Utterance|Note|Episode|Fact|Summary|Action)"
    " ON EACH [n.text, n.words] OPTIONS {indexConfig: {`fulltext.analyzer`: 'english'}}",
    "FULLTEXT INDEX names IF NOT EXISTS FOR (n:Person|Object|Place) ON EACH [n.title, n.names]"
    " OPTIONS {indexConfig: {`fulltext.analyzer`: 'standard-folding'}}",
)


def create_schema(session: Session) -> None:
    older = "SHOW FULLTEXT INDEXES WHERE name = 'texts' AND NOT 'words' IN properties"
    if session.run(older).values():
        session.run("DROP INDEX texts IF EXISTS").consume()
    with session.begin_transaction() as transaction:
        for statement in _STATEMENTS:
            transaction.run(f"CREATE {statement}").consume()


def create_vector_index(session: Session, index: GraphVectorIndex) -> None:
    """Create the index. Its key comes from `vector_property`, so it is safe to put in Cypher."""
    label, key, dimensions = index
    session.run(
        f"CREATE VECTOR INDEX {index_name(label, key)} IF NOT EXISTS FOR (n:{label}) ON n.{key}"
        f" OPTIONS {{indexConfig: {{`vector.dimensions`: {dimensions},"
        f" `vector.hnsw.ef_construction`: {_HNSW_CANDIDATES},"
        " `vector.similarity_function`: 'cosine'}}"
    ).consume()
