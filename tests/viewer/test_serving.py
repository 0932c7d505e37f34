import re
import socket
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from robomem.reasoning.policy import Cancelled
from robomem.records.answers import Step
from robomem.viewer.access_control import Access
from robomem.viewer.server import Viewer
from robomem.viewer.site import STATIC

ROOT = Path(__file__).parents[2]
FILES = [path for path in STATIC.rglob("*") if path.is_file()]


def test_the_command_names_what_keeps_it_from_starting(robomem, memory, monkeypatch):
    assert "no memory" in robomem("view", memory="mistyped", status=2).err
    assert "0 to 65535" in robomem("view", "--port", 70_000, status=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in robomem("view", "--port", taken.getsockname()[1], status=2).err
    monkeypatch.setenv("ROBOMEM_VIEW_TOKEN", "short")
    assert "ROBOMEM_VIEW_TOKEN" in robomem("view", status=2).err


def test_a_question_is_cancelled_when_its_asker_leaves(memory, monkeypatch):
    gave_up = threading.Event()

    def ask(text, *, at, since, asker, choices, on_step, cancelled):
        on_step(Step("search", {}, "Nothing yet."))
        while not cancelled():
            time.sleep(0.01)
        gave_up.set()
        raise Cancelled("the question was cancelled")

    monkeypatch.setattr(memory, "ask", ask)
    viewer = Viewer(memory, "127.0.0.1", 0, Access())
    with ThreadPoolExecutor() as pool:
        pool.submit(viewer.run)
        try:
            with closing(HTTPConnection(urlsplit(viewer.url).netloc)) as connection:
                headers = {"Content-Type": "application/json"}
                connection.request("POST", "/api/ask", '{"text": "Who?"}', headers)
                assert b"Nothing yet." in connection.getresponse().readline()
            assert gave_up.wait(20)
        finally:
            viewer.stop()


def test_the_page_needs_no_other_site():
    addresses = {found for path in FILES for found in re.findall(r"//\w[^\"\s]*", path.read_text())}
    assert addresses == {"//www.w3.org/2000/svg"}  # a namespace, which is never fetched


@pytest.mark.system
def test_the_wheel_holds_the_page(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as packed:
        for path in FILES:
            name = f"robomem/viewer/static/{path.relative_to(STATIC)}"
            assert packed.read(name) == path.read_bytes()
    assert len(FILES) > 20
