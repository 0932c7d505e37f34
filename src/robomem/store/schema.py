"""The SQLite schema, and the migrations from each format version to the next."""

import zlib
from collections.abc import Callable, Sequence

import apsw

from robomem.records.errors import BadInput

APPLICATION_ID = int.from_bytes(b"RMEM", "big")

#: The FTS5 tokenizer and its options. Porter stemming is applied to its output.
TOKENIZER = ("unicode61", "remove_diacritics", "2")
#: A type's position in this tuple is its stored code in the `blocks` table. Only append to it.
TYPE_NAMES = (
    *("entity", "name", "link", "sample", "vote", "utterance", "note", "sighting", "absence"),
    *("visit", "episode", "evidence", "recording", "fact", "erasure", "summary", "pin", "trace"),
    *("outcome", "action", "trust", "scan", "track", "occupancymap", "coverage", "searchreport"),
)
#: Records that last longer than this have an index of their own.
LONG_US = 3600 * 10**6
IS_LONG = f"end_us - time_us > {LONG_US}"

Migration = Callable[[apsw.Connection], None]


def _create(connection: apsw.Connection) -> None:
    connection.execute(
        f"""
        PRAGMA application_id = {APPLICATION_ID};
        CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
        INSERT INTO meta VALUES ('sequence', 0);

        -- `version` is the change sequence at the record's last change. `crc` is of the body,
        -- as SQLite checks the structure of its pages but not what they hold.
        CREATE TABLE records (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            type TEXT NOT NULL,
            time_us INTEGER NOT NULL,
            end_us INTEGER NOT NULL,
            version INTEGER NOT NULL,
            body TEXT NOT NULL,
            crc INTEGER NOT NULL
        );
        CREATE INDEX records_by_time ON records (type, time_us);
        CREATE INDEX records_by_end ON records (type, end_us);
        CREATE INDEX records_by_version ON records (type, version);
        CREATE INDEX long_records ON records (type, end_us, time_us) WHERE {IS_LONG};
        CREATE TABLE removals (
            version INTEGER PRIMARY KEY, key INTEGER NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL
        );
        -- `gist` is a checksum of `Record.gist`.
        CREATE TABLE mentions (
            target TEXT, type TEXT, time_us INTEGER, key INTEGER,
            end_us INTEGER NOT NULL, gist INTEGER,
            PRIMARY KEY (target, type, time_us, key)
        ) WITHOUT ROWID;
        CREATE INDEX long_mentions ON mentions (target, type, end_us) WHERE {IS_LONG};
        CREATE TABLE files (id TEXT PRIMARY KEY, crc INTEGER NOT NULL) WITHOUT ROWID;
        CREATE TABLE journal (id TEXT PRIMARY KEY, body TEXT NOT NULL);

        CREATE VIRTUAL TABLE words USING fts5 (
            text, content='', contentless_delete=1, detail=none,
            tokenize='porter {" ".join(TOKENIZER)}'
        );
        -- For each row of `words`: how many it has, and the version at which they last changed.
        CREATE TABLE texts (
            key INTEGER PRIMARY KEY,
            length INTEGER NOT NULL, digest BLOB NOT NULL, version INTEGER NOT NULL
        );
        CREATE TABLE vectors (
            serial INTEGER PRIMARY KEY,
            key INTEGER NOT NULL, model TEXT NOT NULL, data BLOB NOT NULL,
            UNIQUE (key, model)
        );
        CREATE INDEX vectors_by_model ON vectors (model);
        -- `basis` is how many vectors there were when the centre was found.
        CREATE TABLE centres (model TEXT PRIMARY KEY, basis INTEGER NOT NULL, centre BLOB NOT NULL);
        CREATE TABLE blocks (
            number INTEGER NOT NULL, name TEXT NOT NULL, crc INTEGER NOT NULL, data BLOB NOT NULL,
            UNIQUE (number, name)
        );

        -- By key, as ids are hashes, and a batch of them would touch a page for each.
        CREATE TABLE outbox (key INTEGER PRIMARY KEY, version INTEGER NOT NULL, removed_id TEXT);
        CREATE UNIQUE INDEX outbox_removals ON outbox (removed_id) WHERE removed_id IS NOT NULL;
        CREATE INDEX outbox_by_version ON outbox (version);
        CREATE TABLE jobs (
            serial INTEGER PRIMARY KEY AUTOINCREMENT,
            kind TEXT NOT NULL, record_id TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
            UNIQUE (kind, record_id)
        );
        CREATE INDEX jobs_in_order ON jobs (kind, attempts, serial);
        """
    )


def checksum(body: str) -> int:
    return zlib.crc32(body.encode())


#: Step n takes format n to format n + 1. Append only: released steps never change.
MIGRATIONS: Sequence[Migration] = (_create,)


def check_format(connection: apsw.Connection, migrations: Sequence[Migration]) -> int:
    """Return the format version. Raise `BadInput` for a foreign database or a newer format."""
    version, application, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_user_version, pragma_application_id"
    ).get
    if tables and application != APPLICATION_ID:
        raise BadInput(f"{connection.filename} is a database, but not a robomem memory")
    if version > len(migrations):
        raise BadInput(
            f"{connection.filename} has format {version}, and this robomem reads up to "
            f"{len(migrations)}; upgrade robomem"
        )
    return version


def migrate(connection: apsw.Connection, migrations: Sequence[Migration]) -> None:
    """Run the missing steps. Call it in a transaction, so that all happen or none."""
    for version in range(check_format(connection, migrations), len(migrations)):
        migrations[version](connection)
        connection.pragma("user_version", version + 1)
