"""The commands, their arguments and their help."""

import argparse
import enum
import re
from collections.abc import Callable, Sequence
from typing import Any

from ...core import __version__
from .grouped_help import Group, Parser

_MAX_DAYS = 3660
_INTRODUCTION = """\
Watches every OpenCode that you run, and shows the worst news in the system
tray: red is down, amber needs you, blue is working, green is idle, and grey is
nothing running. With no command, it runs the tray."""
_EPILOG = """\
`opencode-tray COMMAND --help` says more.
Exit codes: 0 done, 1 failed, 2 bad input."""
_EXAMPLES = {
    "Allow a request that `status` shows": "approve per_123",
    "Bring back a crashed instance, and carry on its work": "restart 4242 --resume",
    "Give a task to a teammate, on a branch of its own": 'spawn ivy --worktree --prompt "Add a CSV export"',
    "Watch a machine that you reach with `ssh devbox`": "machine add devbox",
    "Print one event a line for a script, with no icon": "--headless --json",
}
_TEAM_EXAMPLES = {
    "Start a teammate in the team shop": 'spawn ivy --team shop --worktree --prompt "Add a search"',
    "Read its work": "team diff shop ivy",
    "Ask for a change to one line": 'team comment shop ivy search.py:12 "Ignore case here"',
    "Check the work, merge it as one commit, and end the teammate": "team merge shop ivy --squash --finish",
}
_WHERE_COMPLETION_GOES = """\
Add the line for your shell to its file, and open a new terminal:
  bash  ~/.bashrc                   eval "$(opencode-tray completion bash)"
  zsh   ~/.zshrc, after compinit    eval "$(opencode-tray completion zsh)"
  fish  ~/.config/fish/config.fish  opencode-tray completion fish | source"""


class Topic(enum.Enum):
    """The module that runs a command."""

    TRAY = enum.auto()
    STATUS = enum.auto()
    EVENTS = enum.auto()
    USAGE = enum.auto()
    INSTANCES = enum.auto()
    REVIEW = enum.auto()
    TEAMS = enum.auto()
    MCP = enum.auto()
    RELAY = enum.auto()
    SETUP = enum.auto()
    PHONE = enum.auto()
    MACHINE = enum.auto()


def _seconds(typed: str) -> float:
    if typed.lower() in ("off", "forever"):
        return 0 if typed.lower() == "off" else 1e12
    if found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|d|)", typed.strip().lower()):
        return float(found[1]) * {"s": 1, "h": 3600, "d": 86_400}.get(found[2], 60)
    raise argparse.ArgumentTypeError(f"{typed[:40]!r} is not a time such as 30m, 2h, forever or off")


def _port(typed: str) -> int:
    if not (typed.isdecimal() and len(typed) < 10 and 0 < int(typed) < 65536):
        raise argparse.ArgumentTypeError(f"{typed[:40]!r} is not a port from 1 to 65535")
    return int(typed)


def _days(typed: str) -> int:
    if not (typed.isdecimal() and len(typed) < 10 and 0 < int(typed) <= _MAX_DAYS):
        raise argparse.ArgumentTypeError(f"{typed[:40]!r} is not a number of days from 1 to {_MAX_DAYS}")
    return int(typed)


def _target(typed: str) -> int | str:
    if not (found := re.fullmatch(r"(?:local:|([A-Za-z0-9][A-Za-z0-9_.-]{1,31}:))?(-?[0-9]{1,30})", typed)):
        raise argparse.ArgumentTypeError(f"{typed[:40]!r} is neither a PID nor MACHINE:PID")
    return f"{found[1]}{int(found[2])}" if found[1] else int(found[2])


def _turn(typed: str) -> int:
    if not (typed.isdecimal() and len(typed) < 10 and int(typed)):
        raise argparse.ArgumentTypeError(f"{typed[:40]!r} is not a turn's number, as `show` gives it")
    return int(typed)


def build() -> Parser:
    parser = Parser("opencode-tray", description=_INTRODUCTION, epilog=_EPILOG, allow_abbrev=False)
    parser.examples = _EXAMPLES
    parser.add_argument("--version", action="version", version=f"opencode-tray {__version__}", help="print the version")
    parser.add_argument("--headless", action="store_true", help="no icon; print each event as it happens")
    parser.add_argument("--json", action="store_true", help="with --headless: one JSON object a line")
    parser.set_defaults(topic=Topic.TRAY)
    jobs = {
        "see what is going on": _add_watching_commands,
        "answer a request": _add_request_commands,
        "steer a session": _add_session_commands,
        "review a session's work": _add_review_commands,
        "start and stop OpenCode": _add_instance_commands,
        "recover from a crash": _add_recovery_commands,
        "work with teammates": _add_team_commands,
        "set up": _add_setup_commands,
        "for other programs to run": _add_serving_commands,
    }
    for group, add_commands in zip(parser.add_groups(*jobs, metavar="COMMAND"), jobs.values(), strict=True):
        add_commands(group)
    return parser


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The options. For --help, --version and `completion`, it prints and exits instead."""
    parser = build()
    options, rest = parser.parse_known_args(arguments)
    # Before Python 3.12, argparse takes no FILE that follows an option.
    if "files" in options and not any(word.startswith("-") for word in rest):
        options.files = [*options.files, *rest]
        return options
    options = parser.parse_args(arguments)
    if "shell" in options:
        from . import completion

        print(completion.script(parser, options.shell), flush=True)
        parser.exit()
    return options


def _command(group: Group, name: str, topic: Topic, text: str, *shared: Callable[[Parser], None]) -> Parser:
    command = group.add(name, text)
    command.set_defaults(topic=topic, command=name)
    for add_argument in shared:
        add_argument(command)
    return command


def _json(command: "argparse._ActionsContainer") -> None:
    command.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")


def _yes(command: Parser) -> None:
    command.add_argument("-y", "--yes", action="store_true", help="do not ask, even if a session is busy")


def _pid(command: Parser) -> None:
    command.add_argument("pid", type=_target, metavar="PID", help="as status shows it; MACHINE:PID for another's")


def _on(command: Parser) -> None:
    command.add_argument("--on", metavar="MACHINE", help="on another machine, where a folder starts from the home")


def _request(command: Parser) -> None:
    command.add_argument("request", metavar="ID", help="the request, as status shows it")


def _session(command: Parser) -> None:
    command.add_argument("session", metavar="SESSION", help="as status or events shows it")


def _team(command: Parser) -> None:
    command.add_argument("team", metavar="TEAM", help="or MACHINE:TEAM")
    _on(command)


def _member(command: Parser) -> None:
    _team(command)
    command.add_argument("name", metavar="NAME")


def _landing(command: Parser) -> None:
    command.add_argument(
        "-y",
        "--yes",
        action="store_true",
        help="go on even if it is busy, has changed since diff or, for push, stands on unpushed commits",
    )
    command.add_argument("-m", "--message", default="", metavar="TEXT", help="default: from the teammate's report")
    command.add_argument("-e", "--edit", action="store_true", help="open the message in your git's editor")


def _add_watching_commands(group: Group) -> None:
    status = _command(group, "status", Topic.STATUS, "show what runs and who waits for you", _json)
    status.add_argument("--line", action="store_true", help="one short line for tmux or a bar; with --json, for waybar")
    window = _command(group, "window", Topic.SETUP, "open the window, and start the tray if it is not running")
    pages = ("agents", "activity", "usage", "session", "teammate", "settings", "trash")
    window.add_argument("page", nargs="?", choices=pages, metavar="PAGE", help=", ".join(pages))
    _command(group, "next", Topic.INSTANCES, "go to what most needs you: a request, a crash or a new result")
    seen = _command(group, "seen", Topic.INSTANCES, "mark results as seen")
    seen.add_argument("session", nargs="?", metavar="SESSION", help="default: all")
    events = _command(group, "events", Topic.EVENTS, "show the history", _json)
    events.add_argument("-f", "--follow", action="store_true", help="keep printing new events")
    usage = _command(group, "usage", Topic.USAGE, "show cost and tokens, from OpenCode's own records", _json, _on)
    usage.add_argument("--days", type=_days, default=30, metavar="N", help="today and those before it (default: 30)")
    usage.add_argument("--by", choices=("day", "project", "model"), default="day", help="default: day")
    mute = _command(group, "mute", Topic.INSTANCES, "turn notifications off for a time")
    mute.add_argument(
        "seconds", type=_seconds, nargs="?", default="1h", metavar="TIME", help="30m, 2h, forever or off (default: 1h)"
    )
    mute.add_argument("--project", metavar="DIR", help="only for this project: its folder, or its name in status")


def _add_request_commands(group: Group) -> None:
    approve = _command(group, "approve", Topic.INSTANCES, "allow a permission request", _request)
    approve.add_argument("--always", action="store_true", help="also allow the wider pattern that status shows")
    reject = _command(group, "reject", Topic.INSTANCES, "reject a request or a question", _request)
    reject.add_argument("--reason", default="", metavar="TEXT", help="the model is told this, and its turn goes on")
    answer = _command(group, "answer", Topic.INSTANCES, "answer a question", _request)
    answer.add_argument(
        "text",
        nargs="+",
        metavar="TEXT",
        help="an option or your own words; one for each question, and '' to skip an optional one",
    )
    grants = _command(group, "grants", Topic.INSTANCES, "list what Always allow has saved for good", _json)
    (actions,) = grants.add_groups("actions")
    revoke = _command(actions, "revoke", Topic.INSTANCES, "have OpenCode ask again")
    revoke.add_argument("grant_id", metavar="ID", help="as grants shows it")


def _add_session_commands(group: Group) -> None:
    prompt = _command(group, "prompt", Topic.INSTANCES, "send a session a follow-up, as its own agent and model")
    prompt.add_argument("session", metavar="SESSION", help="as status shows it")
    prompt.add_argument("text", metavar="TEXT", help="- for standard input")
    prompt.add_argument("--after-turn", action="store_true", help="hold it until the turn that runs has finished")
    held = _command(group, "held", Topic.INSTANCES, "list the prompts that wait for a turn's end", _json)
    (actions,) = held.add_groups("actions")
    withdraw = _command(actions, "withdraw", Topic.INSTANCES, "take one back")
    withdraw.add_argument("prompt_id", metavar="ID", help="as held shows it")
    abort = _command(group, "abort", Topic.INSTANCES, "stop a turn, and leave its process and other sessions alone")
    which = abort.add_mutually_exclusive_group(required=True)
    which.add_argument("session", nargs="?", metavar="SESSION", help="as status shows it")
    which.add_argument("--all", action="store_true", help="every turn, of teammates too")
    resume = _command(group, "resume", Topic.INSTANCES, "carry on an interrupted session, or retry a failed turn")
    resume.add_argument("session", metavar="SESSION", help="as status shows it")
    resume.add_argument("--when-ready", action="store_true", help="after a limit or an outage, once that has passed")
    resume.add_argument("--model", default="", help="with this provider/model from now on")


def _add_review_commands(group: Group) -> None:
    _command(group, "show", Topic.REVIEW, "print a session's turns and steps, also of a closed one", _session, _json)
    _command(group, "diff", Topic.REVIEW, "print what a session has changed", _session)
    rescue = _command(group, "rescue", Topic.REVIEW, "copy files as they were before a session changed them", _session)
    rescue.add_argument("files", nargs="*", metavar="FILE", help="with none, list those that can be rescued")
    rescue.add_argument("--to", metavar="DIR", help="where the copies go (default: a new folder outside the project)")
    rescue.add_argument(
        "--turn", type=_turn, metavar="N", help="from before this turn in `show` (default: the latest that changed it)"
    )


def _add_instance_commands(group: Group) -> None:
    start = _command(group, "start", Topic.INSTANCES, "start an OpenCode server, or with --prompt a session", _on)
    start.add_argument("folder", nargs="?", default=".", metavar="DIR", help="its project (default: here)")
    server_or_session = start.add_mutually_exclusive_group()
    server_or_session.add_argument("--port", type=_port, help="default: OpenCode's own choice")
    server_or_session.add_argument(
        "--prompt", metavar="TEXT", help="start a session, on a server that runs if one fits; - for standard input"
    )
    start.add_argument("--model", default="", help="with --prompt: provider/model, as `opencode models` lists it")
    _command(group, "focus", Topic.INSTANCES, "go to an instance's terminal", _pid)
    _command(group, "stop", Topic.INSTANCES, "stop an instance, with no alert", _pid, _yes)
    desktop = _command(group, "desktop", Topic.INSTANCES, "open OpenCode Desktop")
    desktop.add_argument("folder", nargs="?", metavar="DIR", help="a project to open in it")


def _add_recovery_commands(group: Group) -> None:
    details = _command(group, "details", Topic.INSTANCES, "print a crash report, fit for a bug report")
    details.add_argument("pid", type=_target, nargs="?", metavar="PID", help="default: the latest")
    restart = _command(group, "restart", Topic.INSTANCES, "restart an instance, living or dead", _pid, _yes)
    restart.add_argument("--resume", action="store_true", help="also carry on the sessions that were cut off")
    restart.add_argument("--window", action="store_true", help="open a terminal instance in a new window, not in tmux")
    reopen = _command(group, "reopen", Topic.INSTANCES, "start again what ran until the last logout or shutdown")
    reopen.add_argument("--resume", action="store_true", help="also carry on the sessions that were cut off")
    dismiss = _command(group, "dismiss", Topic.INSTANCES, "clear the alarms")
    dismiss.add_argument("pid", type=_target, nargs="?", metavar="PID", help="default: all")
    _command(group, "cleanup", Topic.INSTANCES, "end the processes that a dead instance left behind")


def _add_team_commands(group: Group) -> None:
    spawn = _command(group, "spawn", Topic.TEAMS, "start a teammate, creating its team if needed", _json, _on)
    spawn.add_argument("name", metavar="NAME", help="letters, digits, _ and -")
    prompt = spawn.add_mutually_exclusive_group(required=True)
    prompt.add_argument("--prompt", metavar="TEXT", help="its task")
    prompt.add_argument("--prompt-file", metavar="FILE", help="its task, from a file; - for standard input")
    spawn.add_argument("--team", default="default", help="default: default")
    spawn.add_argument("--dir", default=".", metavar="DIR", help="its project (default: here)")
    spawn.add_argument("--backend", default="auto", help="auto, tmux, terminal, desktop or headless")
    spawn.add_argument("--model", default="auto", help="provider/model, as `opencode models` lists it")
    spawn.add_argument("--template", default="", metavar="ROLE", help="researcher, implementer, reviewer or tester")
    spawn.add_argument("--instructions", default="", metavar="TEXT", help="added to its role, for every turn")
    spawn.add_argument("--worktree", action="store_true", help="give it a git worktree and branch of its own")
    spawn.add_argument("--base", default="", metavar="REF", help="the branch or commit at which that worktree starts")
    spawn.add_argument("--plan", action="store_true", help="it may not edit until you have approved its plan")
    team = _command(group, "team", Topic.TEAMS, "talk to teammates, and review and merge their work")
    team.examples, team.epilog = _TEAM_EXAMPLES, "`opencode-tray team ACTION --help` says more."
    jobs = {
        "follow and talk": _add_talking_actions,
        "review the work in a worktree": _add_review_actions,
        "merge that work": _add_merging_actions,
        "put work aside": _add_trash_actions,
        "restart and end": _add_ending_actions,
    }
    for actions, add_actions in zip(team.add_groups(*jobs, required=True), jobs.values(), strict=True):
        add_actions(actions)


def _add_talking_actions(group: Group) -> None:
    _command(group, "list", Topic.TEAMS, "show every team and teammate", _json, _on)
    _command(group, "open", Topic.TEAMS, "go to a teammate's terminal, waking it if need be", _member)
    send = _command(group, "send", Topic.TEAMS, "send a message, which wakes the teammate", _member)
    send.add_argument("text", metavar="TEXT")
    _command(group, "inbox", Topic.TEAMS, "show what the teammates have written to the lead", _team, _json)
    _command(group, "tasks", Topic.TEAMS, "show the task list", _team, _json)
    _command(group, "approve", Topic.TEAMS, "approve a teammate's plan", _member)
    reject = _command(group, "reject", Topic.TEAMS, "send a teammate's plan back", _member)
    reject.add_argument("--reason", default="", metavar="TEXT", help="what is to change")


def _add_review_actions(group: Group) -> None:
    diff = _command(group, "diff", Topic.TEAMS, "show all the work in a teammate's worktree, committed or not", _member)
    diff.add_argument("--stat", action="store_true", help="only the files")
    diff.add_argument("--since-last", action="store_true", help="only what has changed since you last looked")
    comment = _command(group, "comment", Topic.TEAMS, "send comments on lines of that diff, as one message", _member)
    comment.add_argument("comments", nargs="+", metavar="FILE:LINE TEXT", help="FILE:-LINE for a line that it removed")
    check = _command(group, "check", Topic.TEAMS, "run the project's check on what a merge would land", _member)
    check.add_argument("--hand-back", action="store_true", help="if it fails, send the teammate its output")
    _command(group, "cancel", Topic.TEAMS, "end a teammate's set-up or check", _member)
    project = _command(group, "project", Topic.TEAMS, "show or set a project's set-up and check", _on)
    project.add_argument("dir", nargs="?", default=".", metavar="DIR", help="default: here")
    project.add_argument("--setup", metavar="COMMAND", help="runs in each new worktree; '' for none")
    project.add_argument("--check", metavar="COMMAND", help="runs on what a merge would land; '' for none")


def _add_merging_actions(group: Group) -> None:
    merge = _command(
        group, "merge", Topic.TEAMS, "check a teammate's work, and bring it into its target", _member, _landing
    )
    merge.add_argument("--squash", action="store_true", help="as one commit")
    merge.add_argument("--into", default="", metavar="BRANCH", help="default: the branch that it came from")
    merge.add_argument("--finish", action="store_true", help="then end the teammate, with no further turn")
    merge.add_argument("--no-verify", action="store_true", help="skip the check and your commit hooks")
    merge.add_argument("--hand-back", action="store_true", help="have the teammate mend a conflict or a failed check")
    push = _command(
        group, "push", Topic.TEAMS, "push a teammate's work to its own branch; never forced", _member, _landing
    )
    push.add_argument("--pr", action="store_true", help="also open a pull request with gh, or give the address for one")
    push.add_argument("--no-verify", action="store_true", help="skip your commit and pre-push hooks")
    _command(group, "update", Topic.TEAMS, "bring in the target's new commits; the teammate mends conflicts", _member)
    target = _command(group, "target", Topic.TEAMS, "choose the branch that its work lands on", _member)
    target.add_argument("branch", metavar="BRANCH")


def _add_trash_actions(group: Group) -> None:
    discard = _command(
        group, "discard", Topic.TEAMS, "move a teammate's work to the trash, and end the teammate", _member
    )
    discard.add_argument("-y", "--yes", action="store_true", help="do not ask")
    trash = _command(group, "trash", Topic.TEAMS, "list the worktrees that were put aside", _on)
    _json(listing_or_emptying := trash.add_mutually_exclusive_group())
    listing_or_emptying.add_argument("--empty", action="store_true", help="delete them for good")
    trash.add_argument("-y", "--yes", action="store_true", help="with --empty: do not ask")
    restore = _command(group, "restore", Topic.TEAMS, "bring a worktree back from the trash, as kept work", _member)
    restore.add_argument("--id", default="", help="as trash shows it (default: the newest of that name)")


def _add_ending_actions(group: Group) -> None:
    _command(group, "restart", Topic.TEAMS, "start a teammate again on its session", _member, _yes)
    _command(group, "shutdown", Topic.TEAMS, "have a teammate leave; a busy one is asked to finish first", _member)
    _command(group, "kill", Topic.TEAMS, "end a teammate now", _member, _yes)
    _command(group, "delete", Topic.TEAMS, "delete a team that has no teammates", _team)


def _add_setup_commands(group: Group) -> None:
    doctor = _command(group, "doctor", Topic.SETUP, "check this system, and say how to fix what is missing")
    doctor.add_argument(
        "--try",
        dest="for_real",
        action="store_true",
        help="also send a notification, and open a terminal and the window",
    )
    _command(group, "config", Topic.SETUP, "print the settings in force", _json)
    _command(group, "autostart", Topic.SETUP, "start the tray at login").add_argument("switch", choices=("on", "off"))
    plugin = _command(group, "plugin", Topic.SETUP, "let the tray answer for OpenCode 1.x terminals")
    plugin.add_argument("action", choices=("install", "remove"))
    phone = _command(group, "phone", Topic.PHONE, "hear from your agents while you are away, through ntfy")
    (actions,) = phone.add_groups("actions", required=True)
    setup = _command(actions, "setup", Topic.PHONE, "make a topic, or show the one that is set, and send a test")
    setup.add_argument("--server", metavar="URL", help="your own ntfy server (default: the public one, ntfy.sh)")
    setup.add_argument(
        "--ask-token", action="store_true", help="ask for the server's access token, or read it from standard input"
    )
    setup.add_argument("--new", action="store_true", help="make a new topic in place of the one that is set")
    setup.add_argument("-y", "--yes", action="store_true", help="do not ask")
    _command(actions, "test", Topic.PHONE, "send a notice to the phone")
    _add_machine_command(group)
    completion = _command(group, "completion", Topic.SETUP, "print the script with which Tab completes these commands")
    completion.add_argument("shell", choices=("bash", "zsh", "fish"))
    completion.epilog, completion.formatter_class = _WHERE_COMPLETION_GOES, argparse.RawDescriptionHelpFormatter


def _add_serving_commands(group: Group) -> None:
    _command(group, "mcp", Topic.MCP, "serve the team tools to an agent, on standard input and output")
    _command(group, "relay", Topic.RELAY, "serve as the far end of a link from another machine's tray")


class _TakesACommand(Parser):
    """Keeps all that follows --command as it is. argparse would read its options, and drop each "--"."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        end = args.index("--command") + 1 if "--command" in args else len(args)
        options, rest = super().parse_known_args(args[:end], namespace)
        options.words = args[end + (args[end : end + 1] == ["--"]) :]
        return options, rest


def _add_machine_command(group: Group) -> None:
    machine = _command(group, "machine", Topic.MACHINE, "watch agents over ssh, in WSL or in a container")
    (actions,) = machine.add_groups("actions", required=True, parser_class=_TakesACommand)
    add = _command(actions, "add", Topic.MACHINE, "test the way there, offer to install there, and watch it")
    add.usage = "%(prog)s [NAME] [options]"  # argparse cannot wrap the choice of ways
    add.add_argument(
        "name", nargs="?", metavar="NAME", help="by itself, also its ssh host; with none, list what can be added"
    )
    way = add.add_mutually_exclusive_group()
    way.add_argument("--ssh", metavar="HOST", help="as you would give it to ssh")
    way.add_argument("--wsl", metavar="DISTRO", help="a distribution that runs")
    way.add_argument("--container", metavar="NAME", help="a container that runs, of Docker or Podman")
    way.add_argument(
        "--command",
        dest="has_a_command",
        action="store_true",
        help="last, then -- WORDS…: a command that runs the program that follows it",
    )
    add.add_argument("--user", help="in the distribution or container: the one who runs the agents")
    add.add_argument("--engine", choices=("docker", "podman"), help="default: the one that has the container")
    add.add_argument("--reinstall", action="store_true", help="install even if this release is there")
    add.add_argument("-y", "--yes", action="store_true", help="do not ask")
    _command(actions, "list", Topic.MACHINE, "show each machine, and the state of its link", _json)
    _command(actions, "remove", Topic.MACHINE, "stop watching a machine").add_argument("name", metavar="NAME")
