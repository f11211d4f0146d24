"""Carrying out the commands that read, or save, what is on this machine's disk. Each imports only what it needs."""

import time
from typing import assert_never

from ..base.errors import TrayError
from ..state.activity import Activity
from . import commands as asked
from . import history
from .spending import usage_of_this_user, work_of_this_user


def data_for(command: asked.DataCommand) -> object:
    match command:
        case asked.ReadUsage(days, by):
            return usage_of_this_user(days, by)
        case asked.ReadActivity(seconds):
            return _activity(seconds)
        case asked.ReadSetUp():
            from ..opencode.v1 import plugin
            from ..system.host import host

            return host.starts_at_login(), plugin.is_installed()
        case asked.ReadSettings():
            from ..base import config_editing

            return config_editing.read()
        case asked.SaveSettings(read, changes):
            from ..base import config_editing

            return config_editing.save(read, changes)
    assert_never(command)


def _activity(seconds: float) -> Activity:
    now, events = time.time(), history.read()
    try:
        return Activity(now - seconds, now, events, work_of_this_user(now - seconds, now))
    except TrayError as error:
        return Activity(now - seconds, now, events, trouble=f"Costs are left out. {error}")
