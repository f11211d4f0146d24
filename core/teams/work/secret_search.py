"""Finding the secrets of the copied files, by their value, in git's objects. No setting of git's hides one from it."""

import functools
import hashlib
import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from . import decoding, git, secret_files
from .ledger import Secret, Worktree

_SHORTEST = 8
# The record only matters for a value that has left its file since, and is read often.
_MOST_RECORDED = 2000
_PART_BYTES, _OVERLAP_BYTES = 8 * 2**20, 2**20
# An object's id, and the bytes that hold it with where it begins and ends in them.
_Object = tuple[str, mmap.mmap | bytes, int, int]


class Leak(Struct, frozen=True, order=True):
    path: str  # the file that holds the secret; empty if it is in a commit's message
    secret: Secret


def values_in(top: Path, names: Iterable[str]) -> set[str]:
    return {value for file in secret_files.read(top, names) for value in file.names}


def _digest(salt: str, value: bytes) -> str:
    return hashlib.sha256(salt.encode() + value).hexdigest()


def _secrets_in(top: Path, names: Iterable[str], salt: str, only_random: bool = False) -> Iterator[Secret]:
    """The values of those files and folders, and each file as a whole. A start is the whole value, so store none."""
    for file in secret_files.read(top, names, only_random):
        for value, name in ((each.encode(), name) for each, name in file.names.items()):
            if len(value) >= _SHORTEST:
                yield Secret(file.path, name, value.hex(), len(value), _digest(salt, value), salt)
        if not file.is_secret or (size := (top / file.path).stat().st_size) < _SHORTEST:
            continue
        with (top / file.path).open("rb") as opened:
            if size > secret_files.SMALL_BYTES:
                digest = hashlib.file_digest(opened, lambda: hashlib.sha256(salt.encode())).hexdigest()
                yield Secret(file.path, "", "", size, digest, salt)
                continue
            data = opened.read()
        # The second is as git stores it with core.autocrlf, or `text` in .gitattributes.
        for whole in {data, data.replace(b"\r\n", b"\n")}:
            yield Secret(file.path, "", "", len(whole), _digest(salt, whole), salt)
        if not file.is_text and len(set(data)) > _SHORTEST:  # such as a key store, which is itself the value
            yield Secret(file.path, "", data.hex(), len(data), _digest(salt, data), salt)


def for_the_record(tree: Worktree) -> tuple[Secret, ...]:
    """What is stored of a new worktree's secrets. A start only speeds the search up: one byte in 8, and 4 at most."""
    found = _in_order(set(_secrets_in(tree.path, tree.left_out, os.urandom(16).hex())))
    storable = (each for each in found if not each.start or _is_a_line(bytes.fromhex(each.start)))
    return tuple(replace(each, start=each.start[: 2 * min(each.length // 8, 4)]) for each in storable)[:_MOST_RECORDED]


def secrets_of(tree: Worktree) -> set[Secret]:
    """The secrets that were copied into a worktree, and those that the originals and the copies have gained since."""
    salt = tree.secrets[0].salt if tree.secrets else ""
    # A teammate may well put the same made-up value into its .env and into .env.example.
    of_the_copies = _secrets_in(tree.path, tree.left_out, salt, only_random=tree.secrets is not None)
    present = {*_secrets_in(Path(tree.repository), tree.left_out, salt), *of_the_copies}
    digests = {each.digest for each in present if each.start}
    return present | {each for each in tree.secrets or () if not (each.start and each.digest in digests)}


def _in_order(secrets: Iterable[Secret]) -> list[Secret]:
    """Those with a name first, since that says the most."""
    return sorted(secrets, key=lambda each: (not each.name, each))


def find(checkout: Path, secrets: set[Secret], commit: str, known: Sequence[str]) -> list[Leak]:
    """Find one secret in each object that `commit` reaches and the `known` commits do not.

    A value that the first of those tracks is no secret.
    """
    ordered, leaks = _in_order(secrets), dict[str, Leak]()

    @functools.cache
    def in_what_it_replaces() -> set[Secret]:
        """A tracked value may be encoded, where `git grep` does not see it."""
        replaced = _listing(checkout, f"{known[0]}^{{tree}}", [f"{commit}^{{tree}}"])
        return {secret for each in _objects(checkout, replaced) for secret, _ in _matches(each, ordered)}

    @functools.cache
    def is_public(secret: Secret, value: bytes) -> bool:
        return bool(secret.start and known) and (_tracks(checkout, known[0], value) or secret in in_what_it_replaces())

    paths = _listing(checkout, commit, known) if secrets else {}
    for each in _objects(checkout, paths):
        if secret := next((secret for secret, value in _matches(each, ordered) if not is_public(secret, value)), None):
            leaks[each[0]] = Leak(paths[each[0]], secret)
    return sorted(set(leaks.values()))


def _listing(checkout: Path, commit: str, known: Sequence[str]) -> dict[str, str]:
    """The path of each object that `commit` reaches and the `known` ones do not, by its id."""
    lines = git.run(checkout, "rev-list", "--objects", commit, "--not", *known).split("\n")
    return dict(line.partition(" ")[::2] for line in lines if line)


def _objects(checkout: Path, paths: Mapping[str, str]) -> Iterator[_Object]:
    """Each object as git stores it, and also the file that it stands for, if it is a pointer such as LFS makes."""
    if not paths:
        return
    words = git.listed(
        checkout, "check-attr", "-z", "--stdin", "filter", stdin="".join(f"{each}\0" for each in paths.values() if each)
    )
    # What a filter encrypts is meant to be committed.
    filtered = {
        path
        for path, how in zip(words[::3], words[2::3], strict=True)
        if how not in ("unspecified", "unset") and "crypt" not in how
    }
    with tempfile.TemporaryFile() as file:
        git.checked(git.execute(checkout, ["cat-file", "--batch"], "\n".join(paths).encode(), stdout=file))
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            while header := data.readline():
                name, kind, size = header.decode().split()
                yield name, data, data.tell(), data.tell() + int(size)
                data.seek(data.tell() + int(size) + 1)
                if kind == "blob" and paths[name] in filtered:
                    whole = git.attempt(checkout, "cat-file", "--filters", f"--path={paths[name]}", name).stdout
                    yield name, whole, 0, len(whole)


def _matches(searched: _Object, secrets: Sequence[Secret]) -> Iterator[tuple[Secret, bytes]]:
    _, data, begin, end = searched
    for part in range(begin, end, _PART_BYTES):
        text = b"\0".join(decoding.readings(data[part : min(part + _PART_BYTES + _OVERLAP_BYTES, end)]))
        yield from ((each, value) for each in secrets if each.start and (value := _value_in(text, each)))
    for each in secrets:
        if not each.start and each.length == end - begin and _digest(each.salt, data[begin:end]) == each.digest:
            yield each, b""


def _value_in(text: bytes, secret: Secret) -> bytes | None:
    start, at = bytes.fromhex(secret.start), -1
    while (at := text.find(start, at + 1)) >= 0:
        if _digest(secret.salt, value := text[at : at + secret.length]) == secret.digest:
            return value
    return None


def _is_a_line(value: bytes) -> bool:
    """Whether it is one line of text, as every value is but a binary file."""
    return not {"\0", "\n", "\ufffd"} & set(value.decode(errors="replace"))


def _tracks(checkout: Path, commit: str, value: bytes) -> bool:
    search = ["grep", "--quiet", "--fixed-strings", "--no-recurse-submodules", "-f", "-", commit]
    return _is_a_line(value) and git.execute(checkout, search, value).returncode == 0
