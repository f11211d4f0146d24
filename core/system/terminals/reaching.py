"""Finding and focusing a process's pane, tab and window, from the inside outwards, with the entries of table.py."""

import contextlib
import json
import logging
import re
import sys
from collections.abc import Sequence

import psutil
from msgspec import Struct
from msgspec.structs import replace

from ...base import markers
from ...base.errors import NotAllowed, TrayError
from ...base.text import folder_name
from ...state.messages import outcomes
from ...state.messages.outcomes import FocusAttempt
from .. import keyboard, terminal_choice
from ..host import host
from . import presence, table
from .context import TerminalContext, terminal_context_of
from .entries import Desktop, Multiplexer, Tab, Terminal, Window

# tmux in an editor's terminal in tmux, and so on.
_DEPTH = 6
log = logging.getLogger(__name__)


class _Found(Struct, frozen=True):
    desktop: Desktop
    likeliest: list[Window]
    among: int  # how many windows its terminal has


def go_to(pid: int, title: str) -> FocusAttempt:
    """Bring a process's pane, tab and window to the front, and say how far that got. None if it has no terminal."""
    context = first = terminal_context_of(pid, [title])
    has_switched = False
    for _ in range(_DEPTH):
        if not context or not first:
            break
        keyboard.require()
        if multiplexer := _multiplexer_of(context):
            client = multiplexer.select(context)
            if isinstance(client, outcomes.NoTmuxClient):
                return client
            if not client.shows_the_pane:
                is_raised = client.pid and isinstance(go_to(client.pid, ""), outcomes.WindowShown)
                where = _partly_focused(first, multiplexer.name, "window" if is_raised else "nothing")
                return replace(where, zellij_session=client.session)
            if not client.pid:
                return _partly_focused(first, multiplexer.name, "pane")
            has_switched = True
            context = terminal_context_of(client.pid, context.titles)
        elif outer := _outer_context(context):
            context = outer
        else:
            return _go_to_window(replace(context, directory=first.directory), has_switched)
    return None


def answer_questions() -> None:
    """In the helper, answer each question that core/system/focus_helper.py sends."""
    for line in sys.stdin:
        question, pid = json.loads(line)
        answer: object = None
        with contextlib.suppress(TrayError, OSError, psutil.Error):
            answer = {each.__name__: each for each in (title_in_view, user_is_there, title_of)}[question](pid)
        print(json.dumps(answer), flush=True)


def title_in_view(pid: int) -> str | None:
    """None unless the user surely looks at a process. Then its title, as `title_of` gives it."""
    has_focus, outermost, title = focus_of(pid)
    if not (has_focus and outermost and presence.user_is_at(outermost)):
        return None
    return title or title_of(pid)


def user_is_there(pid: int) -> bool:
    return bool((context := terminal_context_of(pid)) and presence.user_is_at(context))


def title_of(pid: int) -> str:
    if not (context := terminal_context_of(pid)):
        return ""
    if multiplexer := _multiplexer_of(context):
        return multiplexer.title(context) or ""
    found = _find_window(context)
    return next((each.title for each in found.likeliest if each.has_focus), "") if found else ""


def focus_of(pid: int) -> tuple[bool | None, TerminalContext | None, str]:
    """Whether the keyboard goes to a process now, or None if that cannot be told.

    With that come its outermost terminal, and its pane's title if that was told on the way.
    """
    context, told, title = terminal_context_of(pid), None, ""
    with contextlib.suppress(TrayError):
        for depth in range(_DEPTH):
            if not context:
                break
            if multiplexer := _multiplexer_of(context):
                client = multiplexer.look(context)
                if not client.shows_the_pane:
                    return False, None, ""
                title = title if depth else client.title
                context, told = terminal_context_of(client.pid) if client.pid else None, client.has_focus
            elif outer := _outer_context(context):
                context = outer
            else:
                answer = _window_is_focused(context)
                return told if answer is None else answer, context, title
    return None, None, ""


def _multiplexer_of(context: TerminalContext) -> Multiplexer | None:
    return next((each for each in table.MULTIPLEXERS if each.holds(context)), None)


def _terminal_of(context: TerminalContext) -> Terminal:
    return next((each for each in table.TERMINALS if each.holds(context)), Terminal(context.owner_name, lambda _: True))


def _is_listed(context: TerminalContext) -> bool:
    return any(each.holds(context) for each in table.TERMINALS)


def _outer_context(context: TerminalContext) -> TerminalContext | None:
    """The context of the outer terminal, if this one has no window and runs inside another, as Neovim's does."""
    with contextlib.suppress(psutil.Error):
        is_nested = context.tty and context.owners and host.tty_of(psutil.Process(context.owners[0]))
        if is_nested and not _is_listed(context) and not _find_window(context):
            return terminal_context_of(context.owners[0], context.titles)
    return None


def _find_window(context: TerminalContext, more_titles: Sequence[str] = ()) -> _Found | None:
    for desktop in (each for each in table.DESKTOPS if each.is_here(context)):
        with contextlib.suppress(TrayError):
            windows = desktop.windows(context)
            for pid in (*context.owners, context.pid):
                if owned := [window for window in windows if window.pid == pid]:
                    return _Found(desktop, _likeliest(owned, context, more_titles), len(owned))
    return None


def _likeliest(windows: list[Window], context: TerminalContext, more_titles: Sequence[str]) -> list[Window]:
    """Narrow a terminal's windows down to the one that shows the process. All of them if nothing tells them apart."""
    titles = filter(None, (*more_titles, *context.titles, folder_name(context.directory)))
    narrowings = (
        [each for each in windows if each.id == context.environment.get("WINDOWID")],
        # A terminal that asks to be raised, and is not allowed to, has its window marked so.
        [each for each in windows if each.wants_attention],
        *([each for each in windows if _has_whole_word(title, each.title)] for title in titles),
    )
    return next((narrowed for narrowed in narrowings if len(narrowed) == 1), windows)


def _has_whole_word(name: str, window_title: str) -> bool:
    """Whether a title has `name` as a whole word: "api" is not in "rapid", "api-gateway" or "api.py"."""
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", window_title))


def _go_to_window(context: TerminalContext, has_switched: bool) -> FocusAttempt:
    terminal, tab, obstacle = _terminal_of(context), None, None
    try:
        tab = terminal.select(context)
    except NotAllowed:
        obstacle = terminal.obstacle
    except TrayError as error:
        log.warning("%s did not select the tab: %s", terminal.name, error)
    found = None if tab and tab.is_in_front else _find_window(context, [tab.window_title] if tab else [])
    if found:
        try:
            found.desktop.activate(context, found.likeliest[0])
        except TrayError:
            found = None
    if markers.LAUNCH not in context.environment:  # one that we opened was not the user's choice
        terminal_choice.note_the_terminal_of(context.pid)
    reached = _how_far(context, tab, found)
    if reached is None:
        return outcomes.WindowShown("switched_pane" if has_switched else "raised")
    if reached == "nothing" and has_switched:
        reached = "pane"
    if reached == "nothing" and not context.tty and not _is_listed(context):
        return None
    where = _partly_focused(context, terminal.name, reached)
    return replace(where, obstacle=obstacle, application="" if found else terminal.application)


def _how_far(context: TerminalContext, tab: Tab | None, found: _Found | None) -> outcomes.Reached | None:
    """How close the user was brought to the process. None for all the way."""
    if tab and tab.is_in_front:
        return None
    if not found:
        return "pane" if tab else "nothing"
    has_tabs = context.neighbours() >= found.among or (not context.tty and _is_listed(context))
    is_the_only_fit = len(found.likeliest) == 1 and (not tab or tab.windows <= found.among)
    return None if is_the_only_fit and (tab or not has_tabs) else "window"


def _partly_focused(context: TerminalContext, terminal: str, reached: outcomes.Reached) -> outcomes.PartlyFocused:
    return outcomes.PartlyFocused(reached, terminal, context.directory, context.tty, next(iter(context.titles), ""))


def _window_is_focused(context: TerminalContext) -> bool | None:
    found, is_current = _find_window(context), None
    if found and not any(window.has_focus for window in found.likeliest):
        return False
    with contextlib.suppress(TrayError):
        is_current = _terminal_of(context).is_current(context)
    if is_current is None:
        return True if found and _how_far(context, None, found) is None else None
    return is_current if found or not is_current else None
