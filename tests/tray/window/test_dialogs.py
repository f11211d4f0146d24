import sys

import pytest

from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.service.dialogs import TeammateForm
from opencode_tray.tray import window


def test_a_missing_tk_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "tkinter", None)
    with pytest.raises(TrayError, match=r"Dialogs need Tk.*the command line"):
        window.show(TeammateForm(()))
