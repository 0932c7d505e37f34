"""A real Neo4j for tests: one started from Maven's jars, or the one that a variable names.

`python -m tests.support.neo4j_server fetch` downloads the jars ahead of time, for tests that run
in a network namespace. The tests EMPTY the database that `ROBOMEM_TEST_NEO4J_URI` names.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import neo4j
import pytest
from filelock import FileLock

#: A 5.26 release, or a current one, which needs Java 21 or later first on the `PATH`.
VERSION = os.environ.get("ROBOMEM_TEST_NEO4J_VERSION") or "5.26.30"
JARS = Path(__file__).resolve().parents[2] / "build" / "neo4j" / VERSION
_MAIN_CLASS, _RELEASE_SETTINGS = (
    ("CommunityEntryPoint", "")
    if VERSION.startswith("5.")
    else ("Neo4jCommunity", "db.query.default_language=CYPHER_25\n")
)
START_TIMEOUT_S = 300
#: Short tests end before the optimising compiler has paid for itself.
QUICK_START = ("-XX:TieredStopAtLevel=1",)

_POM = f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>robomem</groupId><artifactId>test-server</artifactId><version>1</version>
  <dependencies><dependency>
    <groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{VERSION}</version>
  </dependency></dependencies>
</project>
"""
_SETTINGS = """server.default_listen_address=127.0.0.1
server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.bolt.telemetry.enabled=false
server.http.enabled=false
server.https.enabled=false
server.memory.pagecache.size={page_cache_mb}m
db.tx_log.preallocate=false
dbms.cypher.min_replan_interval=1h
dbms.security.auth_enabled=true
dbms.security.auth_max_failed_attempts=1000
dbms.usage_report.enabled=false
"""


def why_unavailable():
    """None when a server can be had."""
    if os.environ.get("ROBOMEM_TEST_NEO4J_URI"):
        return None
    if not shutil.which("java"):
        return "Neo4j needs Java 17 or 21; or set ROBOMEM_TEST_NEO4J_URI"
    if not JARS.is_dir() and not shutil.which("mvn"):
        return "fetching Neo4j needs Maven; or set ROBOMEM_TEST_NEO4J_URI"
    return None


def fetch():
    JARS.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(JARS.parent / "fetch.lock"), tempfile.TemporaryDirectory(dir=JARS.parent) as work:
        if JARS.is_dir():
            return
        Path(work, "pom.xml").write_text(_POM)
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
        options = ["-B", "-q", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", *options, goal], cwd=work, check=True)
        Path(work, "jars").rename(JARS)


class Database:
    """Where a server is, and a way to ask it."""

    def __init__(self, uri, username, password):
        self.uri, self.username, self.password = uri, username, password

    @property
    def environment(self):
        """The variables that point robomem at this server."""
        return {
            "NEO4J_URI": self.uri,
            "NEO4J_USERNAME": self.username,
            "NEO4J_PASSWORD": self.password,
        }

    def query(self, cypher, **parameters):
        """The rows, as dictionaries."""
        with self._driver() as driver, driver.session() as session:
            return session.run(cypher, parameters).data()

    def clear(self):
        self.query("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS")

    def _driver(self, password=None):
        return neo4j.GraphDatabase.driver(
            self.uri,
            auth=(self.username, password or self.password),
            telemetry_disabled=True,
            notifications_min_severity="OFF",
        )


class Neo4jServer(Database):
    """A server of our own, which can be stopped and started again with its data."""

    def __init__(self, home, heap_mb=512, java_options=QUICK_START, page_cache_mb=128):
        self._java_options = java_options
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self._home, self._heap_mb, self._process = Path(home), heap_mb, None
        self._kept_password = kept = self._home / "password"
        password = kept.read_text() if kept.exists() else secrets.token_hex(12)
        super().__init__(f"bolt://127.0.0.1:{port}", "neo4j", password)
        (self._home / "conf").mkdir(parents=True, exist_ok=True)
        settings = _SETTINGS.format(port=port, page_cache_mb=page_cache_mb) + _RELEASE_SETTINGS
        (self._home / "conf" / "neo4j.conf").write_text(settings)

    def start(self):
        fetch()
        command = [
            *("java", f"-Xmx{self._heap_mb}m", "-XX:+UseSerialGC", *self._java_options),
            *("-cp", f"{JARS}/*", f"org.neo4j.server.{_MAIN_CLASS}"),
            *(f"--home-dir={self._home}", f"--config-dir={self._home / 'conf'}"),
        ]
        log = self._home / "console.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=self._home
            )
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"Neo4j did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.5)

    @property
    def pid(self):
        return self._process.pid

    def stop(self, cleanly=False):
        """Unless `cleanly`, as abrupt as a power cut. What was committed survives."""
        if self._process:
            self._process.send_signal(signal.SIGTERM if cleanly else signal.SIGKILL)
            self._process.wait()
            self._process = None

    def _answers(self):
        try:
            if not self._kept_password.exists():
                with self._driver("neo4j") as driver, driver.session(database="system") as session:
                    change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new"
                    session.run(change, new=self.password).consume()
                self._kept_password.write_text(self.password)
            self.query("RETURN 1")
        except (neo4j.exceptions.DriverError, neo4j.exceptions.Neo4jError):
            return False
        return True


@contextmanager
def running_neo4j(heap_mb=512, java_options=QUICK_START):
    """An empty `Database`. Skips the test, with the reason, where there can be none."""
    if reason := why_unavailable():
        pytest.skip(reason)
    if uri := os.environ.get("ROBOMEM_TEST_NEO4J_URI"):
        username = os.environ.get("ROBOMEM_TEST_NEO4J_USERNAME", "neo4j")
        database = Database(uri, username, os.environ.get("ROBOMEM_TEST_NEO4J_PASSWORD", ""))
        database.clear()
        yield database
        return
    with tempfile.TemporaryDirectory(prefix="robomem-neo4j-") as home:
        server = Neo4jServer(home, heap_mb, java_options)
        try:
            server.start()
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    if sys.argv[1:] != ["fetch"]:
        sys.exit("usage: python -m tests.support.neo4j_server fetch")
    if reason := why_unavailable():
        print(f"The Neo4j tests will be skipped: {reason}")
    elif not os.environ.get("ROBOMEM_TEST_NEO4J_URI"):
        fetch()
