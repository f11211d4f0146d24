"""Carrying out the commands that need neither the monitor nor a team."""

from pathlib import Path
from typing import assert_never

from ..base import config, paths
from ..opencode import binary, desktop, server
from ..opencode.v1 import plugin
from ..recovery import report
from ..state import outcomes
from ..system import finding, opener, windowing
from ..system.host import host
from ..system.interface import Launch
from . import commands as asked
from . import own_processes


def carry_out(command: asked.LocalCommand) -> outcomes.AnyOutcome:
    match command:
        case asked.StartServer(folder, port):
            started = server.start_plain(folder, port)
            return outcomes.ServerStarted(started.endpoint.url, started.process.pid)
        case asked.StartTerminal(folder):
            program = binary.find()
            windowing.open_terminal(
                Launch([str(program)], server.existing_folder(folder), finding.environment_for(program))
            )
            return outcomes.WindowShown("opened")
        case asked.OpenDesktop(folder):
            return desktop.open_on(server.existing_folder(folder) if folder else None)
        case asked.ReadCrashReport(pid):
            return outcomes.CrashReport(report.latest(pid).read_text(encoding="utf-8"))
        case asked.OpenCrashReport(pid):
            return _open(report.latest(pid))
        case asked.EditSettings():
            return _open(config.ensure_file())
        case asked.OpenLog():
            return _open(paths.log_file())
        case asked.OpenHelp():
            return _open(paths.ASSETS / "help.txt")
        case asked.OpenPlace(target):
            host.open(target)
            return outcomes.Opened(target)
        case asked.OpenWindow() | asked.StartTray():
            return own_processes.carry_out(command)
        case asked.SetStartAtLogin(on):
            host.set_start_at_login(on)
            return outcomes.StartAtLoginSet(host.starts_at_login())
        case asked.InstallPlugin():
            return plugin.install()
        case asked.RemovePlugin():
            return plugin.remove()
    assert_never(command)


def _open(path: Path) -> outcomes.Opened:
    opener.open_text_file(path)
    return outcomes.Opened(str(path))
