"""Each way in which a file can change is told of, and at rest nothing is."""

import os
import shutil

import pytest

from opencode_tray.core.base.files import write_atomically
from opencode_tray.core.system.host import host

pytestmark = pytest.mark.only_on("linux")


def watching(*paths):
    changes = host.file_changes()
    changes.watch(set(map(str, paths)))

    def tells_of(change):
        assert [changes.may_have_changed() for _ in range(4)][-1] is False
        change()
        return changes.may_have_changed()

    return tells_of


def test_a_file_through_its_whole_life(home):
    file = home.path / "a" / "b" / "config.toml"
    tells_of = watching(file)
    for change in [
        lambda: file.parent.mkdir(parents=True),
        lambda: file.write_text("made"),
        lambda: file.write_text("in place"),
        lambda: write_atomically(file, b"replaced"),
        lambda: file.write_text("in place again"),
        lambda: file.chmod(0o400),
        lambda: file.parent.rename(file.parent.with_name("old")),
        lambda: shutil.copytree(file.parent.with_name("old"), file.parent),
        lambda: shutil.rmtree(home.path / "a"),
        lambda: write_atomically(file, b"back"),
    ]:
        assert tells_of(change)
    assert not tells_of(file.read_text)
    assert not tells_of(lambda: write_atomically(file.with_name("beside it"), b""))


def test_a_link_into_the_users_dotfiles(home):
    (dotfiles := home.project("dotfiles")).joinpath("one").touch()
    (dotfiles / "two").touch()
    (link := home.project("config") / "config.toml").symlink_to(dotfiles / "one")
    tells_of = watching(link)
    assert tells_of(lambda: write_atomically(dotfiles / "one", b"edited there"))
    assert tells_of(lambda: (link.unlink(), link.symlink_to(dotfiles / "two")))
    assert tells_of(lambda: (dotfiles / "two").write_text("edited"))
    assert not tells_of(lambda: (dotfiles / "one").write_text("no longer ours"))


def test_a_link_that_leads_nowhere_is_polled(home):
    (link := home.project() / "config.toml").symlink_to(home.project("dotfiles") / "missing")
    changes = host.file_changes()
    changes.watch({str(link)})
    assert all(changes.may_have_changed() for _ in range(4))


def test_of_a_folder_its_entries_count(home):
    (log := home.project() / "log").touch()
    tells_of = watching(home.project())
    assert not tells_of(lambda: os.write(os.open(log, os.O_WRONLY), b"line"))
    assert tells_of(log.unlink)
