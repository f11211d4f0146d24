"""Opening a file or an address in the user's own application for it."""

import html
import os
import sys
from pathlib import Path

from ..base import paths
from ..base.errors import TrayError
from ..base.files import write_atomically
from . import programs


def open_text_file(path: Path) -> None:
    # Neither system has an application for .toml or .log by default.
    editor = {"win32": ["notepad.exe"], "darwin": ["/usr/bin/open", "-t"]}.get(sys.platform)
    if editor:
        programs.start([*editor, str(path)], None)
    else:
        _open(str(path))


def open_address(url: str, is_secret: bool) -> None:
    """A secret one goes through a private file, since anyone can read a command line."""
    if is_secret:
        page = paths.state_dir() / "open.html"
        write_atomically(page, f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">'.encode())
        url = str(page)
    _open(url)


def _open(target: str) -> None:
    if sys.platform == "win32":
        os.startfile(target)
    elif opener := "/usr/bin/open" if sys.platform == "darwin" else programs.find("xdg-open"):
        programs.start([opener, target], None, orphan=True)
    else:
        raise TrayError(f"xdg-open was not found. Install xdg-utils, or open {target} yourself.")
