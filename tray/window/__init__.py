"""Dialogs. Tk wants a main loop of its own and 20 MB, so each runs in a process of its own."""

import importlib
import json
import sys
from typing import Any

from ...core.base.errors import TrayError
from ...core.system import programs

_HOW_TO_GET_TK = {
    "linux": "Install python3-tk (Debian, Ubuntu), python3-tkinter (Fedora) or tk (Arch).",
    "darwin": "Run `brew install python-tk`.",
    "win32": "Run Python's installer again and tick tcl/tk.",
}


def ask(dialog: str, /, **given: Any) -> Any:
    """What the user chose; None if they closed it."""
    return json.loads(programs.run_own("_dialog", dialog, stdin=json.dumps(given), timeout=None))


def require_tk() -> None:
    try:
        importlib.import_module("tkinter")
    except ImportError:
        remedy = _HOW_TO_GET_TK.get(sys.platform, "Install it.")
        raise TrayError(f"Dialogs need Tk. {remedy} Quick teammate and the command line work without it.") from None


def show(dialog: str, given: dict[str, Any]) -> Any:
    """That process's end."""
    require_tk()
    from . import request, small, teammate

    kinds: dict[str, Any] = {
        "teammate": teammate.TeammateDialog,
        "request": request.RequestDialog,
        "message": small.MessageDialog,
        "report": small.ReportDialog,
        "menu": small.MenuWindow,
    }
    return kinds[dialog](**given).run()
