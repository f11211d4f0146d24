"""The rows of instances, living and dead, and of teams."""

from collections.abc import Sequence

from ....core.base.text import clock, count, folder_name, megabytes
from ....core.service import commands, team_commands
from ....core.state import views
from ....core.state.events import KIND_NAMES, name_of
from ....core.state.model import Ended, Instance, Interrupted, Member, Snapshot
from ....core.state.trees import Tree
from . import clicks
from .rows import Row, confirmed, folded, item, note, paragraph, short, submenu

# Worst first.
STATE_WORDS = {
    "needs_permission": "needs a permission",
    "needs_answer": "needs an answer",
    "interrupted": "interrupted",
    "failed": "failed",
    "retrying": "retrying",
    "stalled": "stalled",
    "working": "working",
    "idle": "idle",
}
_SESSIONS_SHOWN = 10


def _worst_first(state: Snapshot, instance: Instance) -> list[Tree]:
    order = list(STATE_WORDS)
    newest_first = views.trees_of(state, instance)[::-1]
    return sorted(newest_first, key=lambda tree: order.index(tree.state))


def doing(instance: Instance, trees: Sequence[Tree]) -> str:
    if instance.health == "unresponsive":
        return "not answering"
    if instance.health in ("starting", "locked"):
        return instance.health
    if instance.sight == "lost":
        return "sessions out of sight"
    if trees:
        return STATE_WORDS[trees[0].state]
    return "idle" if instance.sight in ("stream", "log") else "running"


def _what_is_hidden(instance: Instance) -> str:
    if instance.health == "locked":
        return "Its password is not known, so its sessions are hidden. Start it with OPENCODE_SERVER_PASSWORD set."
    if instance.sight == "lost":
        return "Its event stream is broken, so its sessions may have changed. Restart it if this lasts."
    if instance.sight != "hidden":
        return ""
    if instance.version and instance.generation.number is None:
        return "This version's sessions are hidden. Upgrade opencode-tray."
    if instance.kind == "tui" and instance.generation.terminal_is_client:
        return "Its sessions show under the server that it uses."
    if instance.kind == "tui" and instance.generation.terminal_runs_sessions:
        return (
            "Its sessions are hidden until its log lines can be told apart. `opencode-tray plugin install` shows them."
        )
    if instance.health == "no_api":
        return "It has no port that we can use, so its sessions are hidden."
    return "Its replies are not in a form that we know, so its sessions are hidden. Upgrade opencode-tray."


def _session_row(instance: Instance, tree: Tree) -> Row:
    elsewhere = tree.info.directory not in (None, instance.directory)
    project = short(folder_name(tree.info.directory or ""), 20)
    parts = [
        f"{project}: {short(tree.title)}" if elsewhere else short(tree.title),
        STATE_WORDS[tree.state],
        f"${tree.info.cost:.2f}" if tree.info.cost else "",
        f"{tree.info.tokens:,} tokens" if tree.info.tokens else "",
    ]
    actions = [item("Resume", commands.Resume(tree.id))] if tree.state == "interrupted" else []
    actions.append(item("Go to terminal", commands.Focus(instance.key, tree.id)))
    if tree.state in ("failed", "interrupted"):
        actions.append(item("Dismiss", commands.Dismiss(tree.id)))
    return submenu(tree.id, " · ".join(filter(None, parts)), paragraph("trouble", tree.trouble), actions)


def _busy_warning(instance: Instance | None) -> str | None:
    busy = views.busy_count(instance) if instance else 0
    return f"cuts off {count(busy, 'busy session')}" if busy else None


def _session_rows(instance: Instance, trees: Sequence[Tree]) -> list[Row]:
    shown = [tree for number, tree in enumerate(trees) if tree.state != "idle" or number < 5]
    return folded("sessions", [_session_row(instance, tree) for tree in shown], _SESSIONS_SHOWN)


def instance_row(state: Snapshot, instance: Instance) -> Row:
    size = megabytes(instance.rss_bytes) if instance.rss_bytes else ""
    if instance.memory_high:
        size += " (high)"
    name = "OpenCode service" if instance.supervisor == "service" else short(name_of(instance))
    trees = _worst_first(state, instance)
    title = [name, doing(instance, trees), size]
    facts = [
        KIND_NAMES[instance.kind].capitalize(),
        f"PID {instance.pid}" if instance.pid else "",
        f"port {instance.port}" if instance.port else "",
        instance.version,
    ]
    about = [note("facts", " · ".join(filter(None, facts))), *paragraph("hidden", _what_is_hidden(instance))]
    actions = [item("Show Desktop" if instance.kind == "desktop" else "Go to terminal", commands.Focus(instance.key))]
    if instance.url:
        actions.append(item("Open in browser", commands.OpenInBrowser(instance.key)))
    if not views.obstacle_to_restart(instance):
        actions.append(confirmed(item("Restart", commands.Restart(instance.key)), _busy_warning(instance)))
    if instance.process and instance.kind != "desktop":
        actions.append(confirmed(item("Stop", commands.Stop(instance.key)), _busy_warning(instance)))
    if (instance.health == "unresponsive" or instance.memory_high) and not instance.dismissed:
        actions.append(item("Dismiss", commands.Dismiss(instance.key)))
    return submenu(instance.key, " · ".join(filter(None, title)), _session_rows(instance, trees), actions, about)


def ended_row(state: Snapshot, ended: Ended) -> Row:
    instance, cut_off = ended.instance, len(views.interrupted_by(state, ended))
    actions = [item("Details", clicks.ShowReport(instance.pid or 0))] if ended.deserves_a_report else []
    if obstacle := views.obstacle_to_restart(instance):
        actions += paragraph("obstacle", obstacle)
    else:
        if cut_off:
            actions.append(
                item(f"Restart and resume {count(cut_off, 'session')}", commands.Restart(instance.key, resume=True))
            )
        actions.append(item("Restart", commands.Restart(instance.key)))
    how = ended.ending.short if ended.alarm else "ended while working"
    text = f"{short(name_of(instance))} · {how} {clock(ended.time)}"
    return submenu(
        f"ended {instance.key} {ended.time}", text, [*actions, item("Dismiss", commands.Dismiss(instance.key))]
    )


def orphan_row(session: Interrupted) -> Row:
    """An interrupted session whose instance we no longer remember."""
    text = (
        f"{short(folder_name(session.info.directory or 'OpenCode'))} · {short(views.interrupted_tree(session).title)}"
    )
    actions = [item("Resume", commands.Resume(session.id)), item("Dismiss", commands.Dismiss(session.id))]
    return submenu(session.id, f"{text} · interrupted", actions)


def _member_row(state: Snapshot, member: Member) -> Row:
    who, instance = (member.teammate.team, member.teammate.name), views.instance_of(state, member.teammate)
    health, activity = views.member_status(state, member)
    actions = [item("Message…", clicks.WriteMessage(*who)), item("Shut down", team_commands.ShutDownTeammate(*who))]
    if health == "dead":
        actions = [
            item("Restart", team_commands.RestartTeammate(*who)),
            item("Remove from the team", team_commands.KillTeammate(*who)),
        ]
    elif member.phase == "foreign":
        actions.append(item("Remove from the team", team_commands.KillTeammate(*who)))
    else:
        actions.insert(0, item("Go to terminal", team_commands.ShowTeammate(*who)))
        if health == "hung":
            actions.append(confirmed(item("Restart", team_commands.RestartTeammate(*who)), _busy_warning(instance)))
        actions.append(confirmed(item("Force kill", team_commands.KillTeammate(*who)), _busy_warning(instance)))
    trees = [tree for tree in _worst_first(state, instance) if tree.state != "idle"] if instance else []
    sessions = _session_rows(instance, trees) if instance else []
    return submenu(who[1], f"{who[1]} · {STATE_WORDS.get(activity, activity)}", actions, sessions)


def team_rows(state: Snapshot) -> list[Row]:
    teams: dict[str, list[Row]] = {}
    for member in state.members:
        teams.setdefault(member.teammate.team, []).append(_member_row(state, member))
    return [
        submenu(f"team {team}", f"Team {team} ({len(rows)})", folded("members", rows, 20))
        for team, rows in teams.items()
    ]
