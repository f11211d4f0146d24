"""The commands, their arguments and their help."""

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from ...core import __version__
from ...core.base.errors import BadInput

_INTRODUCTION = """\
Watches every OpenCode that you run, and shows the worst news in the system tray:
red is down, amber needs you, blue is working, green is idle, grey is nothing running.
With no command, it runs the tray."""
_EXAMPLES = """\
examples:
  opencode-tray                     run the tray
  opencode-tray status              what runs, and who waits for you
  opencode-tray approve per_123     allow a request that status shows
  opencode-tray restart 4242 --resume
                                    bring back a crashed instance and carry on its work
  opencode-tray spawn rita --template reviewer --prompt "Review the last commit"
  opencode-tray --headless --json   no icon; one event a line, for scripts

`opencode-tray COMMAND --help` says more. Exit codes: 0 done, 1 failed, 2 bad input."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message[:1].upper()}{message[1:400]}. See `{self.prog} --help`.")


def _seconds(typed: str) -> float:
    if typed.lower() in ("off", "forever"):
        return 0 if typed.lower() == "off" else 1e12
    if found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|d|)", typed.strip().lower()):
        return float(found[1]) * {"s": 1, "h": 3600, "d": 86_400}.get(found[2], 60)
    raise argparse.ArgumentTypeError(f"{typed[:40]!r} is not a time such as 30m, 2h, forever or off")


def _port(typed: str) -> int:
    if not (typed.isdecimal() and 0 < int(typed[:9]) < 65536):
        raise argparse.ArgumentTypeError(f"{typed[:40]!r} is not a port from 1 to 65535")
    return int(typed)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    if arguments and arguments[0].startswith("_"):
        return argparse.Namespace(
            handler="internal.run", name=arguments[0], given=[a for a in arguments[1:] if a != "--"]
        )
    parser = _Parser(
        "opencode-tray",
        description=_INTRODUCTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"opencode-tray {__version__}")
    parser.add_argument("--headless", action="store_true", help="no icon; print each event as it happens")
    parser.add_argument("--json", action="store_true", help="with --headless: one JSON object a line")
    parser.set_defaults(handler="status.run")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    _add_monitor_commands(commands)
    _add_team_commands(commands)
    _add_setup_commands(commands)
    return parser.parse_args(arguments)


def _command(group: "argparse._SubParsersAction[_Parser]", name: str, handler: str, text: str, *flags: str) -> _Parser:
    command = group.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.", allow_abbrev=False)
    command.set_defaults(handler=handler)
    if "json" in flags:
        command.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
    if "yes" in flags:
        command.add_argument("-y", "--yes", action="store_true", help="do not ask, even if a session is busy")
    if "pid" in flags:
        command.add_argument("pid", type=int, metavar="PID", help="as status shows it")
    if "request" in flags:
        command.add_argument("request", metavar="ID", help="the request, as status shows it")
    if "member" in flags:
        command.add_argument("team", metavar="TEAM")
        command.add_argument("name", metavar="NAME")
    return command


def _add_monitor_commands(group: "argparse._SubParsersAction[_Parser]") -> None:
    _command(group, "status", "status.status", "show what runs and who waits for you", "json")
    events = _command(group, "events", "status.events", "show the history", "json")
    events.add_argument("-f", "--follow", action="store_true", help="keep printing new events")
    approve = _command(group, "approve", "instances.approve", "allow a permission request", "request")
    approve.add_argument("--always", action="store_true", help="also allow the wider pattern that status shows")
    _command(group, "reject", "instances.reject", "reject a request or a question", "request")
    answer = _command(group, "answer", "instances.answer", "answer a question", "request")
    answer.add_argument("text", nargs="+", metavar="TEXT", help="an option or your own words; one for each question")
    start = _command(group, "start", "instances.start", "start an OpenCode server")
    start.add_argument("folder", nargs="?", default=".", metavar="DIR", help="its project (default: here)")
    start.add_argument("--port", type=_port, help="default: OpenCode's own choice")
    _command(group, "stop", "instances.stop", "stop an instance, with no alert", "pid", "yes")
    restart = _command(group, "restart", "instances.restart", "restart an instance, living or dead", "pid", "yes")
    restart.add_argument("--resume", action="store_true", help="also carry on the sessions that were cut off")
    resume = _command(group, "resume", "instances.resume", "carry on an interrupted session")
    resume.add_argument("session", metavar="SESSION", help="as status shows it")
    _command(group, "focus", "instances.focus", "go to an instance's terminal", "pid")
    details = _command(group, "details", "instances.details", "print a crash report, fit for a bug report")
    details.add_argument("pid", type=int, nargs="?", metavar="PID", help="default: the latest")
    dismiss = _command(group, "dismiss", "instances.dismiss", "clear the alarms")
    dismiss.add_argument("pid", type=int, nargs="?", metavar="PID", help="default: all")
    _command(group, "cleanup", "instances.cleanup", "end the processes that a dead instance left behind")
    mute = _command(group, "mute", "instances.mute", "turn notifications off for a time")
    mute.add_argument(
        "seconds", type=_seconds, nargs="?", default="1h", metavar="TIME", help="30m, 2h, forever or off (default: 1h)"
    )
    desktop = _command(group, "desktop", "instances.desktop", "open OpenCode Desktop")
    desktop.add_argument("folder", nargs="?", metavar="DIR", help="a project to open in it")


def _add_team_commands(group: "argparse._SubParsersAction[_Parser]") -> None:
    spawn = _command(group, "spawn", "teams.spawn", "start a teammate, creating its team if needed", "json")
    spawn.add_argument("name", metavar="NAME", help="letters, digits, _ and -")
    prompt = spawn.add_mutually_exclusive_group(required=True)
    prompt.add_argument("--prompt", metavar="TEXT", help="its task")
    prompt.add_argument("--prompt-file", metavar="FILE", help="its task, from a file; - for standard input")
    spawn.add_argument("--team", default="default", help="default: default")
    spawn.add_argument("--dir", default=".", help="its project (default: here)")
    spawn.add_argument("--backend", default="auto", help="auto, tmux, terminal, desktop or headless")
    spawn.add_argument("--model", default="auto", help="provider/model, as `opencode models` lists it")
    spawn.add_argument("--template", default="", metavar="ROLE", help="researcher, implementer, reviewer or tester")
    spawn.add_argument("--instructions", default="", metavar="TEXT", help="added to its role, for every turn")
    spawn.add_argument("--worktree", action="store_true", help="give it a git worktree and branch of its own")
    team = _command(group, "team", "", "manage teams").add_subparsers(required=True, metavar="ACTION")
    _command(team, "list", "teams.list_teams", "show every team and teammate", "json")
    send = _command(team, "send", "teams.send", "send a message, which wakes the teammate", "member")
    send.add_argument("text", metavar="TEXT")
    _command(team, "open", "teams.open_window", "go to a teammate's terminal, waking it if need be", "member")
    _command(team, "restart", "teams.restart", "start a teammate again on its session", "member", "yes")
    _command(team, "shutdown", "teams.shutdown", "ask a teammate to finish and leave", "member")
    _command(team, "kill", "teams.kill", "end a teammate now", "member", "yes")
    _command(team, "delete", "teams.delete", "delete a team that has no teammates").add_argument("team", metavar="TEAM")
    _command(group, "mcp", "teams.mcp", "serve the team tools to an agent, on standard input and output")


def _add_setup_commands(group: "argparse._SubParsersAction[_Parser]") -> None:
    _command(group, "doctor", "setup.doctor", "check this system, and say how to fix what is missing")
    _command(group, "config", "setup.config", "print the settings in force", "json")
    _command(group, "autostart", "setup.autostart", "start the tray at login").add_argument(
        "switch", choices=("on", "off")
    )
    plugin = _command(group, "plugin", "setup.plugin", "let the tray answer for OpenCode 1.x terminals")
    plugin.add_argument("action", choices=("install", "remove"))
