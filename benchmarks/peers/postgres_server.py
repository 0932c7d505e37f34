"""A PostgreSQL server of the benchmark's own, on loopback."""

import os
import pwd
import secrets
import socket
import subprocess
from contextlib import contextmanager

from benchmarks.peers import HOME


@contextmanager
def serving(folder, settings):
    """Yields the arguments with which to connect. The data is kept in `folder`."""
    home, user = folder / "postgres", {}
    is_new = not home.exists()
    home.mkdir(mode=0o700, exist_ok=True)
    if is_new:
        (home / "password").write_text(secrets.token_hex())
    if os.geteuid() == 0:  # The server must run as an unprivileged user.
        nobody = pwd.getpwnam("nobody")
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        for path in (home, home / "password"):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)

    def run(program, *arguments):
        command = [HOME / "postgres" / "bin" / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=home, check=True, stdout=subprocess.DEVNULL, **user)

    if is_new:
        run("initdb", "--username=bench", "--auth=scram-sha-256", "--pwfile=password", "-E", "UTF8")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    settings |= {"listen_addresses": "127.0.0.1", "port": port, "unix_socket_directories": "''"}
    options = " ".join(f"-c {name}={value}" for name, value in settings.items())
    run("pg_ctl", "start", "--log=server.log", "-o", options)
    try:
        password = (home / "password").read_text()
        yield {"host": "127.0.0.1", "port": port, "user": "bench", "password": password}
    finally:
        run("pg_ctl", "stop", "--mode=fast", "--timeout=600")
