"""This very release as a wheel for another machine. It asks for none of the desktop's libraries."""

import base64
import hashlib
import importlib.metadata
import io
import re
import zipfile
from collections.abc import Iterator

from .. import __version__
from ..base import paths
from ..base.errors import TrayError

PACKAGE = "opencode_tray"
NAME = f"{PACKAGE}-{__version__}-py3-none-any.whl"
# For the monitor, the teams, transcripts, usage, the settings, the phone and completion.
LIBRARIES = (
    "filelock",
    "h11",
    "httpx",
    "inotify_simple",
    "jeepney",
    "msgspec",
    "platformdirs",
    "psutil",
    "segno",
    "shtab",
    "tomlkit",
    "truststore",
)
_FOLDERS = ("core", "tray", "assets")
_SUFFIXES = (".py", ".js", ".md", ".png", ".qss", ".txt")


def contents() -> bytes:
    # A frozen build has no source, so it carries the wheel that was made when it was built.
    carried = paths.ASSETS / NAME
    return carried.read_bytes() if carried.exists() else _built()


def _built() -> bytes:
    info = f"{PACKAGE}-{__version__}.dist-info"
    metadata = [f"Metadata-Version: 2.1\nName: {paths.APP}\nVersion: {__version__}\nRequires-Python: >=3.11\n"]
    files = dict(_sources())
    files[f"{info}/METADATA"] = "".join(metadata + [f"Requires-Dist: {each}\n" for each in _requirements()]).encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: opencode-tray\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/entry_points.txt"] = f"[console_scripts]\n{paths.APP} = {PACKAGE}.tray.cli:main\n".encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def _sources() -> Iterator[tuple[str, bytes]]:
    root = paths.ASSETS.parent  # the package, or in an editable install the checkout
    for path in sorted(path for folder in _FOLDERS for path in (root / folder).rglob("[!.]*")):
        if path.suffix in _SUFFIXES and path.is_file():
            yield f"{PACKAGE}/{path.relative_to(root).as_posix()}", path.read_bytes()


def _requirements() -> list[str]:
    try:
        every = importlib.metadata.requires(paths.APP) or []
    except importlib.metadata.PackageNotFoundError:
        raise TrayError("This copy was not installed, so it cannot pass itself on. Install it with pip.") from None
    return [each for each in every if re.split(r"[^\w-]", each)[0].lower().replace("-", "_") in LIBRARIES]


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
