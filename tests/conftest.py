import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.support.desktop import Desktop
from tests.support.fake_server import FakeServer
from tests.support.home import Home
from tests.support.model import Model
from tests.support.opencode import OpenCode
from tests.support.standins import StandIns
from tests.support.tray import Tray

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
_IN_CI = bool(os.environ.get("CI"))


def _is_for_another_system(item):
    marker = item.get_closest_marker("only_on")
    return marker is not None and sys.platform not in marker.args


def pytest_runtest_setup(item):
    if _is_for_another_system(item):
        pytest.skip("for another operating system")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if _IN_CI and report.skipped and not _is_for_another_system(item):
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def home():
    with Home() as entered:
        yield entered


@pytest.fixture
def model():
    server = Model()
    yield server
    server.close()


@pytest.fixture
def opencode1(home, model):
    return OpenCode(home, model, 1)


@pytest.fixture
def opencode2(home, model):
    return OpenCode(home, model, 2)


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def opencode(request, home, model):
    return OpenCode(home, model, request.param)


@pytest.fixture
def tray(home):
    """Call it to start the tray."""
    return lambda *arguments, **options: Tray(home, *arguments, **options)


@pytest.fixture
def desktop(home):
    return Desktop(home).start()


@pytest.fixture
def standins(home):
    return StandIns(home)


@pytest.fixture
def fake_server():
    """Call it to start one."""
    started = []

    def start(**options):
        started.append(FakeServer(**options))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def watched(opencode, tray):
    server, running = opencode.serve(), tray()
    running.instance(sight="stream")
    return server, running
