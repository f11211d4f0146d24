"""The commands that this program runs for itself. They begin with _ and may change in any release."""

import json
import sys
from argparse import Namespace

from ...core.base.errors import BadInput


def run(options: Namespace) -> int | str | None:
    match options.name, options.given:
        case "_exec", [address]:
            from ...core.system.handoff import take_over

            return take_over(address)
        case "_raise", [pid]:
            from ...core.system.foreground import raise_window

            return int(not raise_window(int(pid)))
        case "_dialog", [dialog]:
            from .. import window as dialogs

            return json.dumps(dialogs.show(dialog, json.load(sys.stdin)))
        case "_plyer", []:
            from ..icon.notify.routes import show_with_plyer

            show_with_plyer(*json.load(sys.stdin))
        case "_x11-tray", []:
            from ..icon.shells.linux import has_x11_tray

            return int(not has_x11_tray())
        case "_retire", [team, name]:
            from ...core.teams import lifecycle

            return lifecycle.retire(team, name)
        case "_sleep", [team, name, last_message]:
            from ...core.teams import lifecycle

            lifecycle.sleep_if_idle(team, name, last_message)
        case _:
            raise BadInput(f"{options.name[:40]!r} is not a command. See `opencode-tray --help`.")
    return None
