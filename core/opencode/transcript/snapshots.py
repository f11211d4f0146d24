"""Reading OpenCode's snapshots of a project, which are trees in a git directory of its own.

git runs in an empty repository of ours that only borrows their objects. So no setting, attribute or hook of the user's,
the project's or the snapshots' can run anything, and nothing is written to them.

A tree has the whole checkout, but OpenCode brings it up to date only within the session's folder. The rest is left out.
"""

import contextlib
import hashlib
import json
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...base.errors import TrayError
from ...base.patches import FileDiff
from ...base.redact import excerpt
from ...base.text import one_line
from ...system import finding
from ...system.host import host
from ...system.programs import NO_CONSOLE
from .edits import absolute

_TIMEOUT_SECONDS = 60
_ID = re.compile(r"[0-9a-f]{40}")
_LARGEST_TEXT = "5m"  # a larger file counts as binary
_MOST_NAMED = 100  # paths on a command line, or versions of one
_CONVERSIONS = ("text", "eol", "filter", "ident", "working-tree-encoding")
_ENTRY = rb":(\d+) (\d+) (\w+) (\w+) ([A-Z])\d*\0([^\0]*)\0"


class SnapshotsUnreadable(TrayError):
    def __init__(self, why: str) -> None:
        super().__init__(f"OpenCode's snapshots cannot be read ({why}).")


class Version(NamedTuple):
    mode: str
    blob: str

    @property
    def is_a_file(self) -> bool:
        """Whether it is neither a link nor a nested repository."""
        return self.mode.startswith("100")

    @property
    def is_a_link(self) -> bool:
        return self.mode == "120000"


class Change(NamedTuple):
    path: str  # absolute
    old: Version | None
    new: Version | None


@contextlib.contextmanager
def snapshots_of(folder: str, data_folders: Iterable[Path]) -> Iterator["Snapshots | None"]:
    """The snapshots of the checkout that has the folder. OpenCode names them by a hash of the checkout's path."""
    for top in (Path(folder), *Path(folder).parents) if folder else ():
        names = {hashlib.sha1(os.fsencode(each)).hexdigest() for each in (str(top), top.as_posix())}
        found = [each for data in data_folders for name in names for each in data.glob(f"snapshot/*/{name}/objects")]
        if found:
            with tempfile.TemporaryDirectory(prefix="opencode-tray-") as own:
                yield Snapshots(top.as_posix(), Path(folder).as_posix(), found, Path(own))
            return
    yield None


class Snapshots:
    def __init__(self, top: str, folder: str, objects: Sequence[Path], own: Path) -> None:
        self.top, self.folder, self._own = top, folder, own
        self._borrowed = os.pathsep.join(json.dumps(each.absolute().as_posix(), ensure_ascii=False) for each in objects)
        (own / "objects").mkdir()
        (own / "refs").mkdir()
        (own / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        (own / "config").write_bytes(f"[core]\nbare = true\nbigFileThreshold = {_LARGEST_TEXT}\n".encode())

    def _attempt(self, *arguments: str, stdin: bytes = b"", writes: bool = False) -> subprocess.CompletedProcess[bytes]:
        if not (program := finding.find("git")):
            raise SnapshotsUnreadable("git is not installed")
        own = str(self._own)
        environment = {name: value for name, value in host.users_environment().items() if not name.startswith("GIT_")}
        environment.update(GIT_DIR=own, HOME=own, XDG_CONFIG_HOME=own, GIT_CONFIG_NOSYSTEM="1", GIT_ATTR_NOSYSTEM="1")
        if not writes:  # rather than write an object that it can borrow, git would touch that one's file
            environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = self._borrowed
        try:
            return subprocess.run(
                [program, *arguments],
                input=stdin,
                capture_output=True,
                cwd=own,
                env=environment,
                timeout=_TIMEOUT_SECONDS,
                creationflags=NO_CONSOLE,
            )
        except subprocess.TimeoutExpired:
            raise SnapshotsUnreadable(f"git took over {_TIMEOUT_SECONDS} s") from None

    def _git(self, *arguments: str, stdin: bytes = b"", writes: bool = False) -> bytes:
        done = self._attempt(*arguments, stdin=stdin, writes=writes)
        if done.returncode:
            raise SnapshotsUnreadable(f"git said: {one_line(excerpt(done.stderr.decode(errors='replace'), 200))}")
        return done.stdout

    def _absolute(self, path: bytes) -> str:
        return absolute(path.decode(errors="surrogateescape"), self.top)

    def _relative(self, path: str) -> bytes:
        return path.removeprefix(self.top.rstrip("/") + "/").encode(errors="surrogateescape")

    def existing(self, ids: Iterable[str]) -> set[str]:
        """Those of the trees or blobs that have not been pruned."""
        asked = "".join(f"{each}\n" for each in set(ids) if _ID.fullmatch(each))
        return set(self._git("cat-file", "--batch-check=%(objectname)", stdin=asked.encode()).decode().splitlines())

    def holds(self, path: str) -> bool:
        return path.startswith(self.folder.rstrip("/") + "/")

    def files_in(self, tree: str, only: Collection[str] = ()) -> dict[str, Version]:
        """A tree's files. With `only`, which are paths that it `holds`, the others may be left out."""
        named = [os.fsdecode(self._relative(each)) for each in only] if len(only) <= _MOST_NAMED else []
        printed = self._git("--literal-pathspecs", "ls-tree", "-r", "-z", tree, "--", *named)
        entries = re.findall(rb"(\d+) \w+ (\w+)\t([^\0]*)\0", printed)
        files = ((self._absolute(path), Version(mode.decode(), blob.decode())) for mode, blob, path in entries)
        return {path: version for path, version in files if self.holds(path)}

    def contents_at(self, trees: Iterable[str], paths: Sequence[str]) -> list[bytes]:
        """What has been at these paths in any of the trees."""
        asked = b"".join(b"%s:%s\n" % (tree.encode(), self._relative(path)) for tree in trees for path in paths)
        blobs = set(re.findall(rb"(?m)^(\w{40}) blob ", self._git("cat-file", "--batch-check", stdin=asked)))
        return [self._git("cat-file", "blob", each.decode()) for each in sorted(blobs)[:_MOST_NAMED]]

    def conversions(self, tree: str, paths: Iterable[str]) -> Mapping[str, Mapping[str, str]]:
        """The attributes in a tree by which git has converted each file when it stored it."""
        (self._own / "index").unlink(missing_ok=True)
        self._attempt("read-tree", tree)
        asked = b"".join(self._relative(each) + b"\0" for each in paths)
        printed = self._git("check-attr", "--cached", "--stdin", "-z", *_CONVERSIONS, stdin=asked)
        found = defaultdict[str, dict[str, str]](dict)
        for path, name, value in re.findall(rb"([^\0]*)\0([^\0]*)\0([^\0]*)\0", printed):
            if value != b"unspecified":
                found[self._absolute(path)][name.decode()] = value.decode(errors="replace")
        return found

    def content(self, version: Version) -> bytes:
        return self._git("cat-file", "blob", version.blob)

    def changes(self, pairs: Iterable[tuple[str, str]]) -> Mapping[tuple[str, str], list[Change]]:
        """What differs between the trees of each pair."""
        asked = "".join(f"{old} {new}\n" for old, new in set(pairs) if old != new)
        printed = self._git("diff-tree", "--stdin", "-r", "-z", "--no-renames", stdin=asked.encode())
        found, pair = defaultdict[tuple[str, str], list[Change]](list), ("", "")
        for one, other, *words, _, path in re.findall(rb"(\w{40}) (\w{40})[\n\0]|" + _ENTRY, printed):
            if one:
                pair = one.decode(), other.decode()
            elif self.holds(self._absolute(path)):
                old_mode, new_mode, old, new = (each.decode() for each in words)
                found[pair].append(Change(self._absolute(path), _version(old_mode, old), _version(new_mode, new)))
        return found

    def with_change(self, version: Version | None, old: Version, new: Version) -> tuple[Version | None, bool]:
        """A version with the change from `old` to `new` made to it where that fits, and whether all of it did."""
        if not version or not all(each.is_a_file for each in (version, old, new)):
            return version, False
        names = ("ours", "base", "theirs")
        for name, each in zip(names, (version, old, new), strict=True):
            (self._own / name).write_bytes(self.content(each))
        merged = self._attempt("merge-file", "-p", *names)
        if not (fits := not merged.returncode):
            merged = self._attempt("merge-file", "-p", "--ours", *names)
        if merged.returncode:
            return version, False  # it is not text
        blob = self._git("hash-object", "-w", "--stdin", stdin=merged.stdout, writes=True).decode().strip()
        return Version(version.mode if old.mode == new.mode else new.mode, blob), fits

    def diffs(self, changes: Sequence[Change]) -> list[FileDiff]:
        """The diffs of changes, with a deleted and a new file that are alike as one that was renamed."""
        trees = self._tree({path: old for path, old, _ in changes}), self._tree({path: new for path, _, new in changes})
        listing = iter(self._git("diff-tree", "-r", "-z", "-M", *trees).split(b"\0")[:-1])
        sections = iter(re.split(rb"(?m)^diff --git ", self._git("diff-tree", "-p", "-M", *trees))[1:])
        diffs = []
        for entry in listing:
            old_mode, new_mode, _, _, status = entry.decode().removeprefix(":").split()
            old = self._absolute(next(listing))
            new = self._absolute(next(listing)) if status.startswith("R") else old
            # git shows a file that has become a link as deleted, and then as new.
            sides: dict[str, list[tuple[str | None, str | None]]]
            sides = {"A": [(None, new)], "D": [(old, None)], "T": [(old, None), (None, new)]}
            for was, now in sides.get(status, [(old, new)]):
                header, found, hunks = next(sections).decode(errors="surrogateescape").partition("\n@@")
                diffs.append(FileDiff(was, now, found[1:] + hunks, "\nBinary files " in header, (old_mode, new_mode)))
        return diffs

    def _tree(self, files: Mapping[str, Version | None]) -> str:
        (self._own / "index").unlink(missing_ok=True)
        entries = (f"{each.mode} {each.blob}\t".encode() + self._relative(path) for path, each in files.items() if each)
        self._git("update-index", "-z", "--index-info", stdin=b"".join(each + b"\0" for each in entries), writes=True)
        return self._git("write-tree", "--missing-ok", writes=True).decode().strip()


def _version(mode: str, blob: str) -> Version | None:
    return Version(mode, blob) if int(mode) else None
