import pytest
from starlette.testclient import TestClient

from robomem import Memory, Settings
from robomem.viewer.access_control import Access
from robomem.viewer.site import build_site
from tests.support.browser import NO_CHROMIUM, chromium, chromium_path, serving, watched_page
from tests.support.flats import Flat


@pytest.fixture
def memory(tmp_path, no_weights, no_learning):
    with Memory.open(tmp_path / "memory", Settings(robot="flat-bot", time_zone="UTC")) as opened:
        yield opened


@pytest.fixture
def flat(memory):
    return Flat(memory.store).furnish()


@pytest.fixture
def connect(memory):
    """The client calls the site in this process. No socket is opened, whatever the address."""

    def client(access=None, base_url="http://localhost:8411", **options):
        return TestClient(build_site(memory, access or Access()), base_url, **options)

    return client


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect

    if chromium_path() is None:
        pytest.skip(NO_CHROMIUM)
    expect.set_options(timeout=30_000)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture
def url(memory, flat):
    with serving(memory) as address:
        yield address
