"""Dialogs. Tk wants a main loop of its own and 20 MB, so each runs in a process of its own."""

import importlib
from collections.abc import Iterator

import msgspec

from ...core.base.checks import Check
from ...core.base.errors import TrayError
from ...core.service import dialogs
from ...core.system import run_helper
from ...core.system.host import host


def answer_the_icon() -> None:
    run_helper.answer(lambda given: show(msgspec.convert(given, dialogs.AnyForm)))


def checks() -> Iterator[Check]:
    yield Check("Dialogs", _require_tk)


def _require_tk() -> str:
    try:
        importlib.import_module("tkinter")
    except ImportError:
        raise TrayError(
            f"Dialogs need Tk. {host.how_to_get_tk} The rest of the menu and the command line work without it."
        ) from None
    return "Tk is there"


def show(form: dialogs.AnyForm) -> dialogs.Closed:
    _require_tk()
    from . import request, small, teammate

    match form:
        case dialogs.RequestForm():
            return request.RequestDialog(form).run()
        case dialogs.TeammateForm(projects):
            return teammate.TeammateDialog(projects).run()
        case dialogs.MessageForm(team, name):
            return small.MessageDialog(team, name).run()
        case dialogs.PromptForm():
            return small.PromptDialog(form).run()
        case dialogs.ReasonForm():
            return small.ReasonDialog(form).run()
        case dialogs.ReportForm(text, title):
            return small.ReportDialog(text, title).run()
        case dialogs.MenuForm(entries):
            return small.MenuWindow(entries).run()
