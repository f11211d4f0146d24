import sys

import pytest


@pytest.fixture(scope="session")
def qapp():
    from opencode_tray.tray.window import application

    return application.start(["-platform", "offscreen"] if sys.platform == "linux" else [])


@pytest.fixture
def window(qapp, qtbot, monkeypatch):
    from tests.support.window import Window

    shown = Window(qtbot, monkeypatch)
    yield shown
    shown.close()
