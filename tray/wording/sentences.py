"""The sentence for each outcome."""

from typing import assert_never

from ...core.base.text import clock, count, megabytes
from ...core.state import outcomes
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


def sentence(outcome: outcomes.AnyOutcome) -> str:
    if isinstance(outcome, outcomes.TeamOutcome):
        return team_sentence(outcome)
    match outcome:
        case outcomes.Decided(decision):
            return _DECISIONS[decision]
        case outcomes.QuestionAnswered():
            return "Answered."
        case outcomes.NoLongerWaiting():
            return "That request is no longer waiting: it was answered elsewhere, or its turn has ended."
        case outcomes.ServerStarted(url, pid):
            return f"Started OpenCode at {url} (PID {pid})."
        case outcomes.Stopped(name, pid):
            return f"Stopped {name} (PID {pid})."
        case outcomes.Resumption(result, pid):
            return _NOT_RESUMED.get(result) or (f"Resumed in PID {pid}." if pid else "Resumed.")
        case outcomes.Restarted(name, pid, sessions, window):
            details = dict.fromkeys(sentence(each) for each in (*sessions, window) if each)
            return " ".join([f"Restarted {name} as PID {pid}.", *details])
        case outcomes.WindowShown(how):
            return _WINDOWS[how]
        case outcomes.NoTmuxClient(socket, pane):
            return f"No tmux client is open. Run: tmux -S {socket} attach -t {pane}"
        case outcomes.DesktopOpened():
            return "Opened OpenCode Desktop."
        case outcomes.Opened(target):
            return f"Opened {target}."
        case outcomes.AlarmsCleared():
            return "Dismissed."
        case outcomes.MuteSet(until):
            return _mute(until)
        case outcomes.CleanedUp(processes, size):
            ended = f"Ended {count(processes, 'process', 'processes')} ({megabytes(size)})."
            return ended if processes else "Nothing was left behind."
        case outcomes.CrashReport(text) | outcomes.SaidByOlderTray(text):
            return text.rstrip()
        case outcomes.StartAtLoginSet(on):
            return "The tray will start at login." if on else "The tray will not start at login."
        case outcomes.PluginInstalled(path, needs_network):
            done = f"Installed {path}. It takes effect in terminals that start from now on."
            online = "With any plugin, OpenCode 1.x fetches a package on its next start, so be online for that one."
            return f"{done} {online}" if needs_network else done
        case outcomes.PluginRemoved(removed):
            return f"Removed {removed}." if removed else "The plugin is not installed."
    assert_never(outcome)


def _mute(until: float | None) -> str:
    if not until:
        return "Notifications are on."
    return f"Notifications are off until {'you turn them on' if until == FOREVER else clock(until)}."
