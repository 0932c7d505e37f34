"""`robomem view` as a process of its own, and the system's Chromium to look at it."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

NO_CHROMIUM = "there is no Chromium; on Debian, `apt install chromium`"


def chromium_path():
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path())


@contextmanager
def watched_page(browser, **options):
    """No script may fail, break the content policy, or fetch from elsewhere."""
    options = {"viewport": {"width": 1280, "height": 720}, **options}
    page, faults = browser.new_page(**options), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
    with page:
        yield page
    assert faults == []


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


@contextmanager
def serving(memory):
    """Yields the address of a viewer on loopback that runs in this process."""
    from robomem.viewer.access_control import Access
    from robomem.viewer.server import Viewer

    viewer = Viewer(memory, "127.0.0.1", 0, Access())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(viewer.run)
        try:
            yield viewer.url
        finally:
            viewer.stop()
        running.result()


@contextmanager
def viewing(folder, **options):
    """Yields the address, on loopback. Ctrl-C ends the process, which must take that well."""
    command = [sys.executable, "-m", "robomem", "view", "--port", "0", "--json", "--memory", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
