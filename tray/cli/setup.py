"""The set-up commands."""

from argparse import Namespace

from ...core.base import paths
from . import output


def doctor(_: Namespace) -> int:
    from .doctor import examine

    verdicts = []
    for verdict, name, text in examine():
        verdicts.append(verdict)
        output.say(f"{verdict:<5}{name + ':':<15} {text}")
    return int("FAIL" in verdicts)


def config(options: Namespace) -> int:
    from ...core.base import config

    settings, mistakes = config.load()
    for mistake in mistakes:
        output.warn(mistake)
    if options.json:
        output.say_json(config.shown(settings))
    else:
        output.say(f"# {paths.config_file()}\n\n{config.as_toml(settings).rstrip()}")
    return 2 if mistakes else 0


def autostart(options: Namespace) -> str:
    from ...core.system import autostart

    autostart.switch(options.switch == "on")
    return f"The tray will {'' if autostart.is_on() else 'not '}start at login."


def plugin(options: Namespace) -> str:
    from ...core.opencode.v1 import plugin

    return plugin.install() if options.action == "install" else plugin.remove()
