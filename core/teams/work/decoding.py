"""What some bytes say once the encodings of ordinary work are undone: base64, hex, escapes and UTF-16."""

import binascii
import codecs
import html
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote, unquote_plus

# As for a Docker login, which is base64 in base64, in a JSON string.
_LAYERS = 3
# Each run is long enough for a secret of 8 bytes.
_TEXT = re.compile(r"[^\0-\x08\x0e-\x1f\ufffd]{8,}")
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{11,}")
_HEX = re.compile(rb"[0-9A-Fa-f]{16,}")
_UTF16 = re.compile(rb"(?:[\t-\xff]\0){8,}")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_BETWEEN_LINES = b" \t\r\n\"'\\"
_ESCAPES = re.compile(r"((?:\\u[0-9A-Fa-f]{4})+)|((?:\\x[0-9A-Fa-f]{2})+)|\\(.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def readings(data: bytes, layers: int = _LAYERS) -> Iterator[bytes]:
    """Yield the data, and each way to decode it. Most of those are noise, in which no secret turns up by chance."""
    yield data
    if layers:
        for decoded in filter(None, _decoded(data)):
            yield from readings(decoded, layers - 1)


def unescaped(text: str) -> str:
    """The text without the backslash escapes of JSON, a shell or a programming language."""
    return _ESCAPES.sub(_escaped_text, text)


def _escaped_text(found: re.Match[str]) -> str:
    if found[1]:
        return bytes.fromhex(found[1].replace("\\u", "")).decode("utf-16-be", "replace")
    if found[2]:
        return bytes.fromhex(found[2].replace("\\x", "")).decode(errors="replace")
    return _CONTROLS.get(found[3], found[3])


def _decoded(data: bytes) -> Iterator[bytes]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield data.decode("utf-16", "replace").encode()
    elif b"\0" in data:  # big-endian text reads the same from its second byte
        yield b"\n".join(run[::2] for run in _UTF16.findall(data + b"\0")).decode("latin-1").encode()
    text = "\n".join(_TEXT.findall(data.decode(errors="replace")))
    yield _changed(text.split("\n"), "\\", unescaped)
    yield _changed(text.split("\n"), "&", _without_entities)
    # An address has no spaces. A form has a plus for each.
    words = text.split() if "%" in text or "+" in text else []
    yield _changed(words, "%", unquote)
    yield _changed(words, "+", unquote_plus)
    # A value may begin anywhere in a run, so each is read from every offset that gives other bytes.
    runs = b"".join(_BASE64.findall(text.encode().translate(_URL_SAFE, _BETWEEN_LINES)))
    for start in range(4 if runs else 0):
        yield binascii.a2b_base64(runs[start:] + b"A" * ((start - len(runs)) % 4))
    runs = b"".join(_HEX.findall(text.encode().replace(b"0x", b"").translate(None, _BETWEEN_LINES + b":,")))
    yield from (binascii.a2b_hex(runs[start : len(runs) - (len(runs) - start) % 2]) for start in range(2))


def _changed(pieces: list[str], sign: str, undo: Callable[[str], str]) -> bytes:
    """Only the pieces that `undo` changes, since the others are searched as they are."""
    changed = (plain for each in pieces if sign in each and (plain := undo(each)) != each)
    return "\n".join(changed).encode(errors="replace")


def _without_entities(line: str) -> str:
    return re.sub(r"&#?\w{1,8};", lambda found: html.unescape(found[0]), line)
