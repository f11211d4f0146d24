"""Reading the copied files for values that may be secret.

A few small files are read closely. Among many, or for a large one, its path says how closely: in dependencies, a build
or data, the usual rules would take long, and would take ids and code for secrets.
"""

import codecs
import functools
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from ...base.errors import BadInput
from ...base.files import read_bytes, read_text
from . import decoding
from .secret_values import Found, evident_secrets, names_a_secret, possible_secrets, random_looking

SMALL_BYTES = 256 * 1024
_FEW_FILES = 200
_ENV_FILE = re.compile(r"^\.env(?!.*(?:example|sample|template))(?:$|[.-])|\.(?:env|envrc|npmrc|netrc|pypirc)$")
_KEY_FILE = re.compile(r"^(?:credentials?|secrets?)(?:\.(?:json|ya?ml|toml))?$|^id_[a-z0-9]+$|\.(?:pem|key|tfvars)$")
_DEPENDENCIES = frozenset(("node_modules", "bower_components", "site-packages", ".venv", "venv", "pods", ".gradle"))
_BUILDS = frozenset(
    ("build", "_build", "dist", "out", "target", "obj", "vendor", "coverage", "cache", ".cache", ".next", ".nuxt")
)
_TELLING = re.compile(r"secret|credential|password|setting|(?<![a-z])(?:config|conf|local|private|key|token|cert)s?\b")
_CODE_OR_MEDIA = re.compile(
    r"[cm]?[jt]sx?|map|s?css|html|vue|py[ci]?|rb|php|go|rs|java|kt|class|jar|swift|cs|[ch](?:pp)?|cc|[oad]|so|dll"
    r"|exs?|erl|beam|wasm|md|svg|png|jpe?g|gif|webp|ico|woff2?|ttf"
)

_Search = Callable[[str], Iterable[Found]]


class Copied(Struct, frozen=True):
    path: str
    names: dict[str, str]  # of each value that may be secret
    is_secret: bool  # as a whole
    is_text: bool = True


def read(top: Path, names: Iterable[str], only_random: bool = False) -> Iterator[Copied]:
    """Read those files and folders. With `only_random`, a value counts for its looks alone."""
    for name in names:
        folders = _folders(top, name)
        are_few = sum(map(len, folders.values())) <= _FEW_FILES
        for folder, files in folders.items():
            for each in files:
                search = _search_for(folder[name.rfind("/") + 1 :].lower(), each.lower(), are_few)
                if only_random:
                    search = random_looking if search is possible_secrets else None
                if not (search or are_few) or not (file := top / folder / each).is_file():
                    continue
                if file.stat().st_size <= SMALL_BYTES and (are_few or search is not evident_secrets):
                    yield _read_closely(file, folder + each, only_random)
                else:
                    values = _by_value(found for text in _parts(file) for found in search(text)) if search else {}
                    yield Copied(folder + each, values, are_few or bool(values))


def _folders(top: Path, name: str) -> dict[str, list[str]]:
    """The files that a name stands for, by their folder's path, which is empty or ends in a slash."""
    if not (top / name).is_dir():
        return {name[: name.rfind("/") + 1]: [name.rpartition("/")[2]]}
    start = len(str(top / name))
    return {f"{name}{folder[start:].replace(os.sep, '/')}/": files for folder, _, files in os.walk(top / name)}


def _search_for(folder: str, name: str, are_few: bool) -> _Search | None:
    """How to search a file that is large or one of many, if at all. The folder begins with the one that was copied."""
    if _ENV_FILE.search(name):
        return possible_secrets
    is_a_key, parts = _KEY_FILE.search(name), folder.split("/")
    if not _DEPENDENCIES.isdisjoint(parts):
        return evident_secrets if is_a_key else None
    is_built = not _BUILDS.isdisjoint(parts)
    if _CODE_OR_MEDIA.fullmatch(name.rpartition(".")[2]):
        return evident_secrets if not is_built and (are_few or _is_telling(folder) or _is_telling(name)) else None
    if is_a_key or _is_telling(folder) or _is_telling(name):
        return evident_secrets if is_built else possible_secrets
    return None if is_built else evident_secrets


@functools.lru_cache(16)  # a folder is asked about for each of its files
def _is_telling(path: str) -> bool:
    return bool(_TELLING.search(path))


def _read_closely(file: Path, path: str, only_random: bool) -> Copied:
    try:
        text, is_text = read_text(file, SMALL_BYTES), True
    except BadInput:  # it is not UTF-8, and its ASCII is all that can be told
        text, is_text = read_bytes(file, SMALL_BYTES).decode("latin-1"), False
    is_prose = file.suffix == ".md"
    found = random_looking(text) if only_random else possible_secrets(text, is_prose)
    names = _by_value(found)
    names_one = not (only_random or is_prose or names) and names_a_secret(text)
    return Copied(path, names, bool(names) or names_one or not is_text, is_text)


def _parts(file: Path) -> Iterator[str]:
    """A text file, in parts that end with a line. Nothing of a binary one."""
    with file.open("rb") as data:
        start = data.peek()
        is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if is_utf16 or b"\0" not in start:
            with io.TextIOWrapper(data, "utf-16" if is_utf16 else "utf-8", "replace") as text:
                while part := text.read(SMALL_BYTES) + text.readline():
                    yield part


def _by_value(found: Iterable[Found]) -> dict[str, str]:
    """The first name of each value, which counts with and without the escapes of its file."""
    return {
        spelling: name
        for name, value in reversed(list(found))
        for spelling in (value, unquote(value), decoding.unescaped(value))
        if spelling == value or spelling.isprintable()
    }
