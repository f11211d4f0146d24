"""Moving the user's checkout forward to a new commit, wholly or not at all.

git changes the files one by one and the branch last. So we first copy the files that it will change, and write a
journal. If the branch has not moved when git ends, we or the next command put those files back.
"""

import contextlib
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import psutil
from msgspec import Struct
from msgspec.structs import replace

from ...base import paths, stored
from ...base.errors import TrayError
from ...base.files import remove_file
from ...state.model import ProcessId
from ...state.model.teams import CutOff
from ...system import process
from ...system.host import host
from ...system.inspection import UNREADABLE
from . import commits, folders, git, locks, rollback, scratch, targets

_FAST_FORWARD = ("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash", "--commit")


class _Move(Struct, frozen=True):
    branch: str
    old: str
    new: str
    new_folders: tuple[str, ...]
    earlier_visits: int  # how often the branch has been at `new` before, as with a merge that was undone
    began: float
    checkout: str  # whose files move; empty if the branch is checked out nowhere


class _Tidying(Struct, frozen=True):
    """A step in which git moves the teammate's branch, or our copy of the remote's, and no file."""

    folder: str
    ref: str
    began: float


class _Journal(stored.Stored, frozen=True):
    project: str
    move: _Move | None = None  # None while the result is being built, and once it has landed
    tidying: _Tidying | None = None
    updated: str = ""  # the worktree, if this is its update or its push, and no merge


def _folder(project: Path) -> Path:
    return paths.journals_dir() / f"merge-{zlib.crc32(os.fsencode(project.resolve())):08x}"


def journals() -> list[Path]:
    return sorted(each for each in paths.journals_dir().glob("merge-*") if each.is_dir())


@contextlib.contextmanager
def journal_for(project: Path, updated: Path | None = None) -> Iterator[Path]:
    """Give a merge a folder for its scratch files, and leave the checkout whole however it ends."""
    folder = _folder(project)
    stored.save(folder / "journal.json", _Journal(str(project), updated=str(updated or "")))
    try:
        yield folder
    except BaseException:
        settle(folder)
        raise
    with contextlib.suppress(TrayError, OSError):  # the merge stands, and the next command tidies up
        _clear(project, folder)


@contextlib.contextmanager
def alone_in(project: Path) -> Iterator[None]:
    """Wait for any other merge into the project, and settle one that was cut off."""
    with locks.merging(_folder(project)):
        settle(_folder(project))
        yield


def move_forward(project: Path, checkout: Path | None, branch: str, old: str, new: str) -> str:
    """Fast-forward the branch to `new`, with the checkout that is on it, or raise. Call it in `journal_for`.

    `old` is empty for a branch that is to be made. Returns what git and its hooks printed.
    """
    folder, ref, place = _folder(project), f"refs/heads/{branch}", checkout or project
    locks.require_no_git_locks(place, [ref])
    if (git.resolve(project, ref) or "") != old or targets.checkout_of(project, branch) != checkout:
        raise TrayError(
            f"{branch} has moved to another commit or checkout meanwhile, so nothing was changed. Try again."
        )
    new_folders = rollback.prepare(checkout, folder / "old", old, new) if checkout else ()
    move = _Move(branch, old, new, new_folders, git.reflog(project, ref).count(new), time.time(), str(checkout or ""))
    _note(project, move=move)
    command: tuple[str, ...] = (*_FAST_FORWARD, new) if checkout else ("update-ref", "-m", "merge", ref, new, old)
    if git.is_ours(place):  # git would delete the work outside a sparse checkout, which is committed only for now
        command = ("-c", "core.sparseCheckout=false", *command)
    try:
        if (done := git.attempt_with_hooks(place, *command)).returncode:
            raise TrayError(f"Nothing was merged in {place}. {git.failure(done)}")
    except (TrayError, KeyboardInterrupt):
        if not _has_moved(project, move):  # otherwise it only ended in the post-merge hook
            raise
        with contextlib.suppress(TrayError):
            _finish_or_undo(project, folder, move)  # for its locks
        return ""
    return git.output_of(done)


def undo_the_move(project: Path) -> None:
    """Put the files back now, after `move_forward` has failed."""
    if (journal := stored.load(_folder(project) / "journal.json", _Journal)) and journal.move:
        _finish_or_undo(project, _folder(project), journal.move)


def _note(project: Path, move: _Move | None = None, tidying: _Tidying | None = None) -> None:
    journal = stored.load(path := _folder(project) / "journal.json", _Journal) or _Journal(str(project))
    stored.save(path, replace(journal, move=move, tidying=tidying))


@contextlib.contextmanager
def tidying(project: Path, folder: Path, ref: str) -> Iterator[None]:
    """Journal a move of one of the teammate's refs. If git is killed in the block, remove its locks."""
    _note(project, tidying=_Tidying(str(folder), ref, began := time.time()))
    try:
        yield
    except git.Killed:
        locks.remove_stale(folder, [ref], began)
        raise


def settle(folder: Path) -> CutOff | None:
    """End the merge of that journal, and say what became of it if it had begun to land. Hold the lock for merging."""
    if not (journal := stored.load(folder / "journal.json", _Journal)):
        folders.remove(folder)
        return None
    if not (project := Path(journal.project)).is_dir():
        raise TrayError(f"{project} is missing. Put it back, or delete {folder}.")
    found = _finish_or_undo(project, folder, journal.move) if journal.move else None
    if step := journal.tidying:
        locks.remove_stale(step.folder if git.is_a_checkout(step.folder) else project, [step.ref], step.began)
        found = CutOff("merged", str(project))
    _clear(project, folder)
    return CutOff("updated", journal.updated) if found and journal.updated else found


def _clear(project: Path, folder: Path) -> None:
    scratch.forget(project, folder / commits.SCRATCH)
    remove_file(folder / "journal.json")
    folders.remove(folder)


def _has_moved(project: Path, move: _Move) -> bool:
    """Whether git got as far as the branch, even if the user has reset it since."""
    ref = f"refs/heads/{move.branch}"
    return git.is_ancestor(project, move.new, ref) or git.reflog(project, ref).count(move.new) > move.earlier_visits


def _finish_or_undo(project: Path, folder: Path, move: _Move) -> CutOff:
    if not _has_moved(project, move):
        process.end([each for found in _running_gits(move) for each in (found, *process.descendants_of(found))])
    has_files = bool(move.checkout) and git.is_a_checkout(move.checkout)
    place = Path(move.checkout) if has_files else project
    if not _running_gits(move):
        locks.remove_stale(place, [f"refs/heads/{move.branch}"], move.began)
    if _has_moved(project, move):
        return CutOff("merged", str(place))
    spared = rollback.undo(place, folder / "old", move.old, move.new, move.new_folders) if has_files else ()
    return CutOff("undone", str(place), spared)


def _running_gits(move: _Move) -> list[ProcessId]:
    """The git processes of that move that still run. git goes on if only its parent is killed."""
    found, wanted = [], [*_FAST_FORWARD, move.new]
    for each in psutil.process_iter():
        with contextlib.suppress(*UNREADABLE):
            if each.name().startswith("git") and each.cmdline()[-len(wanted) :] == wanted:
                found.append(host.identify(each.pid))
    return list(filter(None, found))
