# PyInstaller recipe; build.py runs it. One folder, not one file: the program starts itself again for
# dialogs and teammates, and those outlive the copy that would have unpacked the file.
import os
import sys
from pathlib import Path

from PyInstaller.utils.hooks import copy_metadata

from opencode_tray.core import __version__
from opencode_tray.core.base import paths
from opencode_tray.core.system.macos.launch_agent import LABEL

icon = os.environ["OPENCODE_TRAY_ICON"]
toolkit = {"win32": ["_win32"], "darwin": ["_darwin"]}.get(sys.platform, ["_dummy", "_xorg"])
plyer_name = {"win32": "win", "darwin": "macosx"}.get(sys.platform, "linux")
found = Analysis(
    [str(Path(SPECPATH, "entry.py"))],
    datas=[
        (str(paths.ASSETS / "roles"), "opencode_tray/assets/roles"),
        (str(paths.ASSETS / "plugin.js"), "opencode_tray/assets"),
        *copy_metadata("opencode-tray", recursive=True),  # with it come the libraries' licences
    ],
    # All of these are imported by name.
    hiddenimports=[
        *(f"pystray.{name}" for name in toolkit),
        f"plyer.platforms.{plyer_name}.notification",
    ],
    excludes=["gi", "hypothesis", "mypy", "pytest", "setuptools"],
)
archive = PYZ(found.pure)


def program(name, console):
    return EXE(archive, found.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


# A Windows program either has a console, and flashes one from the Start menu, or cannot print.
programs = [program("opencode-tray", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("opencode-trayw", console=False))
folder = COLLECT(*programs, found.binaries, found.datas, name="opencode-tray")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="OpenCode Tray.app",
        icon=icon,
        bundle_identifier=LABEL,
        version=__version__,
        info_plist={
            "LSUIElement": True,
            "NSAppleEventsUsageDescription": "OpenCode Tray opens your agents in a terminal window.",
        },
    )
