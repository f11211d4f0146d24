"""The LaunchAgent that starts the tray at login."""

from collections.abc import Sequence
from pathlib import Path

LABEL = "io.github.opencode-tray"


def compose(command: Sequence[str]) -> bytes:
    import plistlib

    # Without AbandonProcessGroup, launchd would end what the tray started when the tray quits.
    keys = {"RunAtLoad": True, "AbandonProcessGroup": True, "LimitLoadToSessionType": "Aqua"}
    # With no type, it throttles the processor and the disk.
    keys.update(ProcessType="Interactive", AssociatedBundleIdentifiers=[LABEL])
    return plistlib.dumps({"Label": LABEL, "ProgramArguments": list(command), **keys})


def path() -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
