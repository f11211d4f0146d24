"""The sentence for each outcome."""

from typing import assert_never

from ...core.base.text import clock, count, megabytes
from ...core.state import outcomes as did
from ...core.state.model import FOREVER
from .teams import team_sentence

_DECISIONS = {"once": "Allowed once.", "always": "Allowed from now on.", "reject": "Rejected."}
_NOT_RESUMED = {
    "under_way": "That session is being resumed already.",
    "at_work": "That session is at work again already, so nothing was sent.",
    "moved_on": "That session has moved on since it was cut off, so nothing was sent.",
}
_WINDOWS = {
    "raised": "Brought its window to the front.",
    "switched_pane": "Switched to its tmux pane.",
    "attached_pane": "Opened its tmux pane in a new terminal.",
    "left_open": "Its window is open.",
}


def sentence(outcome: did.AnyOutcome) -> str:
    if isinstance(outcome, did.TeamOutcome):
        return team_sentence(outcome)
    match outcome:
        case did.Decided(decision):
            return _DECISIONS[decision]
        case did.QuestionAnswered():
            return "Answered."
        case did.NoLongerWaiting():
            return "That request is no longer waiting: it was answered elsewhere, or its turn has ended."
        case did.ServerStarted(url, pid):
            return f"Started OpenCode at {url} (PID {pid})."
        case did.Stopped(name, pid):
            return f"Stopped {name} (PID {pid})."
        case did.Resumption(result, pid):
            return _NOT_RESUMED.get(result) or (f"Resumed in PID {pid}." if pid else "Resumed.")
        case did.Restarted(name, pid, sessions, window):
            details = dict.fromkeys(sentence(each) for each in (*sessions, window) if each)
            return " ".join([f"Restarted {name} as PID {pid}.", *details])
        case did.WindowShown(how):
            return _WINDOWS[how]
        case did.NoTmuxClient(socket, pane):
            return f"No tmux client is open. Run: tmux -S {socket} attach -t {pane}"
        case did.DesktopOpened():
            return "Opened OpenCode Desktop."
        case did.Opened(target):
            return f"Opened {target}."
        case did.AlarmsCleared():
            return "Dismissed."
        case did.MuteSet(until):
            return _mute(until)
        case did.CleanedUp(processes, size):
            ended = f"Ended {count(processes, 'process', 'processes')} ({megabytes(size)})."
            return ended if processes else "Nothing was left behind."
        case did.CrashReport(text) | did.SaidByOlderTray(text):
            return text.rstrip()
        case did.StartAtLoginSet(on):
            return "The tray will start at login." if on else "The tray will not start at login."
        case did.PluginInstalled(path, needs_network):
            done = f"Installed {path}. It takes effect in terminals that start from now on."
            online = "With any plugin, OpenCode 1.x fetches a package on its next start, so be online for that one."
            return f"{done} {online}" if needs_network else done
        case did.PluginRemoved(removed):
            return f"Removed {removed}." if removed else "The plugin is not installed."
    assert_never(outcome)


def _mute(until: float | None) -> str:
    if not until:
        return "Notifications are on."
    return f"Notifications are off until {'you turn them on' if until == FOREVER else clock(until)}."
