"""Reading config.toml. A mistake costs only its own setting."""

import contextlib
import json
import re
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from . import paths
from .errors import BadInput, explain
from .files import read_text, write_atomically
from .problems import Problem
from .redact import redact
from .settings import Settings
from .text import clip, one_line

MAX_BYTES = 64 * 1024
_MAX_MENDED_LINES = 60
_TYPOGRAPHY = str.maketrans({"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "\xa0": " ", "\u200b": ""})
_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KEY_TYPES: dict[str, dict[str, Any]] = {
    section.name: {key.name: key.type for key in msgspec.structs.fields(section.type)}
    for section in msgspec.structs.fields(Settings)
}
_DEFAULTS: dict[str, dict[str, Any]] = msgspec.to_builtins(Settings())


def load(last_good: Settings | None = None) -> tuple[Settings, list[Problem]]:
    """The settings in force, and each mistake in the file. A file that is not TOML leaves `last_good` in force."""
    path = paths.config_file()
    instead = "The settings stay as they were." if last_good else "Using the default settings."
    try:
        text = read_text(path, MAX_BYTES)
    except FileNotFoundError:
        return Settings(), []
    except (OSError, BadInput) as error:
        problem = Problem(f"{explain(error)} {instead}", remedy="edit_settings", gist="the file cannot be read")
        return last_good or Settings(), [problem]
    settings, mistakes = parse(text)
    if last_good and (broken := _parse_toml(text.split("\n"))[1]):
        settings, mistakes = last_good, [f"{mistake} {instead}" for mistake in broken]
    return settings, [Problem(f"{path}: {mistake}", remedy="edit_settings", gist=mistake) for mistake in mistakes]


def parse(text: str) -> tuple[Settings, list[str]]:
    document, mistakes = _parse_toml(text.split("\n"))
    chosen: dict[str, dict[str, Any]] = {}
    for name, table in document.items():
        entries = table.items() if isinstance(table, dict) else [(name, table)]
        section = spelling(name) if isinstance(table, dict) else ""
        for typed_key, value in entries:
            key = spelling(typed_key)
            try:
                if key not in _KEY_TYPES.get(section, {}):
                    raise BadInput(_unknown(section, key))
                if key in chosen.setdefault(section, {}):
                    raise BadInput(f"{section}.{key} is set twice. Remove one; the first is in force.")
            except BadInput as error:
                mistakes.append(str(error))
                continue
            try:
                chosen[section][key] = checked(section, key, value)
            except BadInput as error:
                mistakes.append(f"{error} Using {json.dumps(_DEFAULTS[section][key])}.")
    return msgspec.convert(chosen, Settings), mistakes


def spelling(name: str) -> str:
    return re.sub("[- ]", "_", name.strip().lower())


def as_valid_toml(text: str) -> str:
    """With the same lines mended as in reading it. Raises BadInput if some line's meaning is not plain."""
    lines = text.split("\n")
    if mistakes := _parse_toml(lines)[1]:
        raise BadInput(mistakes[0])
    return "\n".join(lines)


def _parse_toml(lines: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Mend in place each line that TOML refuses if its meaning is plain; else report it and read on."""
    mistakes: list[str] = []
    mended = set()
    for _ in range(_MAX_MENDED_LINES):
        try:
            return tomllib.loads("\n".join(lines) + "\n"), mistakes
        except (RecursionError, ValueError) as error:
            place = re.search(r" \(at line (\d+).*", str(error))
            if not place or int(place[1]) > len(lines):
                document, count = _longest_valid_start(lines)
                return document, [
                    *mistakes,
                    f"line {count + 1} opens something that is never closed, so the rest is ignored. Close it.",
                ]
            index = int(place[1]) - 1
            if index not in mended:
                mended.add(index)
                lines[index] = _mend(lines[index])
                continue
            key = clip(one_line(re.split("[=:]", lines[index])[0]), 40)
            reason = str(error).removesuffix(place[0])
            mistakes.append(f"line {index + 1} ({key}) is ignored: {reason}. Write it once, as key = value.")
            lines[index] = ""
    return {}, [*mistakes[:3], "too many lines are not TOML. Correct or delete the file."]


def _longest_valid_start(lines: list[str]) -> tuple[dict[str, Any], int]:
    """What the first lines say, and how many they are. Only a line that opens a list or a text can be the next."""
    suspects = [count for count, line in enumerate(lines) if re.search(r"=\s*(\[|\{|\"{3}|'{3})", line)]
    for count in reversed(suspects[-_MAX_MENDED_LINES:]):
        with contextlib.suppress(RecursionError, ValueError):
            return tomllib.loads("\n".join(lines[:count])), count
    return {}, 0


def _mend(line: str) -> str:
    line = line.translate(_TYPOGRAPHY)
    if bare := re.fullmatch(r"\s*([\w.-]+)\s*=\s*([^\s\"'\[{#][^\"#]*)(#.*)?", line):
        return f"{bare[1]} = {json.dumps(bare[2].strip(), ensure_ascii=False)}  {bare[3] or ''}".rstrip()
    return line


def _unknown(section: str, key: str) -> str:
    import difflib

    typed = f"{section}.{key}".lstrip(".")
    known = [f"{name}.{each}" for name, keys in _KEY_TYPES.items() for each in keys]
    near = [name for name in known if name.endswith(f".{key}")] or difflib.get_close_matches(typed, known, 1)
    remedy = "Remove it; `opencode-tray config` lists the settings."
    if near:
        remedy = "Did you mean {1} under [{0}]?".format(*near[0].split("."))
    return f"unknown key {clip(one_line(typed), 60)}. {remedy}"


def type_of(section: str, key: str) -> Any:
    return _KEY_TYPES[section][key]


def checked(section: str, key: str, value: Any) -> Any:
    default = _DEFAULTS[section][key]
    if isinstance(value, str):
        value = value.strip()
        if isinstance(default, bool):
            value = _SWITCH_WORDS.get(value.lower(), value)
        elif key == "urls":
            value = [value] if value else []
        elif key == "backend":
            value = value.lower()
    try:
        converted = msgspec.convert(value, _KEY_TYPES[section][key], strict=False)
    except msgspec.ValidationError:
        expected = _expected(_KEY_TYPES[section][key])
        raise BadInput(f"{section}.{key} must be {expected}.") from None
    if key == "command" and re.search("[\0-\x1f]", "".join(converted[:1])):
        raise BadInput("hook.command has a backslash escape in its path. Put the path in 'single quotes'.")
    return tuple(dict.fromkeys(map(_server_url, converted))) if key == "urls" else converted


def _expected(annotation: Any) -> str:
    import msgspec.inspect

    match msgspec.inspect.type_info(annotation):
        case msgspec.inspect.IntType(ge=low, le=high):
            return f"a whole number from {low} to {high}"
        case msgspec.inspect.FloatType(ge=low, le=high):
            return f"a number from {low:.0f} to {high:.0f}, such as 2.5, with no unit"
        case msgspec.inspect.LiteralType(values=values):
            return "one of " + ", ".join(map(json.dumps, values))
        case msgspec.inspect.BoolType():
            return "true or false"
        case msgspec.inspect.StrType():
            return "a name or a path in 'single quotes', such as 'kitty'"
    return 'a list of at most 200 texts, such as ["one", "two"]'


def _server_url(typed: str) -> str:
    url = typed.strip().rstrip("/")
    url = url if "://" in url else f"http://{url}"
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url:
            return url
    except ValueError:
        pass
    shown = clip(one_line(url.rpartition("@")[2]), 60)
    raise BadInput(f'opencode.urls: {shown} is not an address such as "http://localhost:4096".')


def values_of(settings: Settings) -> dict[tuple[str, str], Any]:
    """By section and key."""
    sections = msgspec.structs.asdict(settings).items()
    return {(name, key): value for name, keys in sections for key, value in msgspec.structs.asdict(keys).items()}


def shown(settings: Settings) -> dict[str, dict[str, Any]]:
    """The settings as plain data, without the passwords that URLs and hook arguments may hold."""
    sections: dict[str, dict[str, Any]] = msgspec.to_builtins(settings)
    sections["opencode"]["urls"] = [re.sub("://.*@", "://[redacted]@", url) for url in settings.opencode.urls]
    sections["hook"]["command"] = [redact(word) for word in settings.hook.command]
    return sections


def as_toml(settings: Settings, prefix: str = "") -> str:
    return "\n".join(
        f"[{name}]\n"
        + "".join(f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
        for name, keys in shown(settings).items()
    )


def ensure_file() -> Path:
    """The settings file, created with every default as a comment if there is none."""
    path = paths.config_file()
    if not path.exists():
        heading = "# opencode-tray settings. Remove a # to change one; saving applies it at once.\n\n"
        write_atomically(path, (heading + as_toml(Settings(), prefix="# ")).encode())
    return path
