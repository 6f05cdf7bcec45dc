import errno
import fcntl
import os
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from llamake import cli
from llamake.base import files, trees
from llamake.base.errors import LlamakeError
from llamake.publish import site, versions
from llamake.publish.storage import Folder
from release.stand_ins import make, record

CPU = "x86_64-linux-cpu-kkkkk"
PACKED = "x86_64/linux/cpu/kkkkk/llama-app.zst"
TOP = ["install.ps1", "install.sh", "latest"]


def shipped(tree):
    return {name: digest for name, digest in trees.index(tree).items() if not name.startswith("verdicts/")}


def published(tree):
    return {name: digest for name, digest in trees.index(tree).items() if name != "release.txt"}


@pytest.fixture
def first(tmp_path):
    return make(tmp_path / "first", [CPU], mark="first")


@pytest.fixture
def second(tmp_path):
    return make(tmp_path / "second", [CPU], mark="second")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my www" / "site"


def test_only_what_the_manifest_lists_is_published(first, folder):
    expected = shipped(first)
    (first / "x86_64/linux/left-over").write_text("from an earlier selection")
    assert cli.main(["publish", str(first), str(folder), "--version", "b1"]) == 0
    assert published(folder / "b1") == expected
    assert sorted(path.name for path in folder.iterdir()) == ["b1", *TOP]
    assert (folder / "latest").read_text() == "b1"


def test_a_web_server_can_read_it_whatever_the_umask(first, folder):
    before = os.umask(0o077)
    try:
        site.publish(first, folder, "b1")
    finally:
        os.umask(before)
    for path in [folder, *folder.rglob("*")]:
        assert path.stat().st_mode & (wanted := 0o005 if path.is_dir() else 0o004) == wanted


def test_a_published_version_never_changes(first, second, folder):
    site.publish(first, folder, "b1")
    site.publish(second, folder, "b2")
    before = trees.index(folder)
    with pytest.raises(LlamakeError, match="is not this release"):
        site.publish(second, folder, "b1")
    with pytest.raises(LlamakeError, match="in case alone"):
        site.publish(second, folder, "B1")
    assert trees.index(folder) == before


def test_promoting_a_version_moves_only_latest(first, second, folder):
    site.publish(first, folder, "b1")
    site.publish(second, folder, "b2")
    inode = (folder / "b1" / PACKED).stat().st_ino
    assert command(folder, "--promote", "b1") == 0
    assert (folder / "latest").read_text() == "b1" and (folder / "b1" / PACKED).stat().st_ino == inode
    (folder / "b2" / PACKED).write_text("rot")
    with pytest.raises(LlamakeError, match="published copy is damaged"):
        site.publish(second, folder, "b2")
    assert (folder / "latest").read_text() == "b1"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (
            lambda tree: (tree / PACKED).write_bytes((tree / PACKED).read_bytes()[::-1]),
            "differs from its hash",
        ),
        (lambda tree: (tree / "SHA256SUMS").write_text(""), "differs from its hash"),
        (lambda tree: (tree / PACKED).unlink(), "is missing"),
        (lambda tree: (tree / "manifest.json").unlink(), "no finished release"),
        (lambda tree: (tree / "manifest.json").write_text("{"), "not valid JSON"),
    ],
)
def test_a_damaged_or_unfinished_release_is_refused(first, folder, capsys, fault, cause):
    fault(first)
    assert cli.main(["publish", str(first), str(folder), "--version", "b1"]) == 1
    assert cause in capsys.readouterr().err and not folder.exists()


@pytest.mark.parametrize(
    "name",
    [
        "",
        ".",
        "..",
        "../b1",
        "a/b",
        "Latest",
        "-x",
        "b 1",
        "b1\n",
        "Manifest.json",
        "SHA256SUMS",
        "b1.",
        "é",
        "b" * 101,
    ],
)
def test_an_unsafe_version_is_refused(tmp_path, folder, name):
    with pytest.raises(LlamakeError, match="cannot name a version"):
        site.publish(tmp_path, folder, name)


def test_a_release_tree_is_no_site(first):
    with pytest.raises(LlamakeError, match="not a site"):
        site.publish(first, first, "b1")


def test_a_full_disk_leaves_the_site_as_it_was(first, second, folder, monkeypatch):
    site.publish(first, folder, "b1")
    before, room = sorted(folder.rglob("*")), iter(range(5))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert cli.main(["publish", str(second), str(folder), "--version", "b2"]) == 1
    assert sorted(folder.rglob("*")) == before and (folder / "latest").read_text() == "b1"


def test_of_two_publishers_of_one_version_one_wins_whole(first, second, folder):
    with ThreadPoolExecutor() as pool:
        runs = {tree: pool.submit(site.publish, tree, folder, "b1") for tree in (first, second)}
    (winner,) = [tree for tree, run in runs.items() if not run.exception()]
    assert any(isinstance(run.exception(), LlamakeError) for run in runs.values())
    assert published(folder / "b1") == shipped(winner)


@pytest.mark.parametrize("form", ["file", "link", "folder"])
def test_a_latest_of_the_users_is_not_replaced(first, folder, form):
    files.write(folder / {"file": "latest", "link": "mine", "folder": "latest/mine"}[form], "v1")
    if form == "link":
        (folder / "latest").symlink_to("mine")
    before = trees.index(folder)
    with pytest.raises(LlamakeError, match="names no release of this site"):
        site.publish(first, folder, "b1")
    assert trees.index(folder) == before


def test_what_a_killed_publisher_left_is_cleared(first, folder):
    for name in ("-killed/tree/half", "-killed/lock", "-notes/mine", ".lock"):
        files.write(folder / f".publishing{name}", "")
    site.publish(first, folder, "b1")
    assert {path.name for path in folder.glob(".*")} == {".publishing-notes"}


def test_publishers_work_in_turn(first, folder, monkeypatch):
    """Each that is copying gives the others time to overtake it."""
    finished, write = [], files.write

    def note_latest(path, content, **more):
        if path.name == versions.LATEST:
            time.sleep(0.02)
            finished.append(content)
        write(path, content, **more)

    monkeypatch.setattr(files, "write", note_latest)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: site.publish(first, folder, f"b{number}"), range(6)))
    known = versions.of(Folder(folder))
    assert list(known) == finished and versions.latest(Folder(folder)) == finished[-1]
    assert len({each.serial for each in known.values()}) == 6 and not list(folder.glob(".*"))


def test_a_file_system_without_locks_takes_a_release(first, folder, monkeypatch, caplog):
    monkeypatch.setattr(fcntl, "flock", mock.Mock(side_effect=OSError(errno.ENOLCK, "No locks available")))
    files.write(folder / ".publishing-live/tree/half", "")
    site.publish(first, folder, "b1")
    assert "let no other publisher" in caplog.text
    assert sorted(path.name for path in folder.iterdir()) == [".publishing-live", "b1", *TOP]


def command(*words):
    return cli.main(["publish", *map(str, words)])


def test_warnings_of_what_is_left_out(first, folder, tmp_path, capsys):
    both = make(tmp_path / "both", [CPU, "x86_64-linux-cpu-ylkkk"], version="b7")
    assert command(both, folder) == 0 and versions.latest(Folder(folder)) == "b7"
    files.write(first / "x86_64/linux/cpu/any/llama-app.zst", "from an earlier selection")
    assert command(first, folder, "--version", "b8") == 0
    said = capsys.readouterr().err
    assert "does not list x86_64/linux/cpu/any" in said and "b7 has x86_64/linux/cpu/ylkkk" in said


def test_staging_promoting_listing_and_withdrawing(first, second, folder, capsys):
    assert (
        command(first, folder, "--version", "b1")
        == command(second, folder, "--version", "b2", "--stage")
        == 0
    )
    capsys.readouterr()
    assert command(folder, "--list") == 0
    assert [line.split()[:2] for line in capsys.readouterr().out.splitlines()] == [
        ["b1", "latest"],
        ["b2", "staged"],
    ]
    assert command(folder, "--withdraw", "b1") == command(folder, "--promote", "b3") == 1
    assert command(folder, "--promote", "b2") == 0 and versions.latest(Folder(folder)) == "b2"
    files.write(folder / "b1/notes", "mine")
    assert command(folder, "--withdraw", "b1") == 1
    (folder / "b1/notes").unlink()
    assert command(folder, "--withdraw", "b1") == 0
    assert sorted(path.name for path in folder.iterdir()) == ["b2", *TOP, "withdrawn.txt"]


def test_a_nightly_publish_undoes_neither_a_rollback_nor_a_withdrawal(first, second, folder):
    site.publish(first, folder, "b1")
    site.publish(second, folder, "b2")
    for words, cause in ((["--promote", "b1"], "released before"), (["--withdraw", "b2"], "was withdrawn")):
        assert command(folder, *words) == 0
        before = trees.index(folder)
        with pytest.raises(LlamakeError, match=cause):
            site.publish(second, folder, "b2")
        assert trees.index(folder) == before


def test_a_publish_that_ended_before_it_wrote_latest_can_be_repeated(first, second, folder):
    site.publish(first, folder, "b1")
    site.publish(second, folder, "b2")
    (folder / "latest").write_text("b1")
    site.publish(second, folder, "b2")
    assert (folder / "latest").read_text() == "b2"


def test_a_withdrawn_name_is_never_given_to_other_bytes(first, second, folder):
    site.publish(first, folder, "b1")
    site.publish(second, folder, "b2")
    site.withdraw(folder, "b1")
    listing = folder / "withdrawn.txt"
    listing.write_bytes(listing.read_text().replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    for name in ("b1", "B1"):
        with pytest.raises(LlamakeError, match="and withdrawn"):
            site.publish(second, folder, name)
    site.publish(first, folder, "b1", stage=True)
    assert command(folder, "--promote", "b1") == 0
    listing.write_text("my own notes\n")
    with pytest.raises(LlamakeError, match="not llamake's list"):
        site.withdraw(folder, "b2")
    assert listing.read_text() == "my own notes\n" and list(versions.of(Folder(folder))) == ["b2", "b1"]


@pytest.mark.parametrize("name", ["release.txt", "manifest.json", "SHA256SUMS", PACKED])
@pytest.mark.parametrize("content", [b"\xff{", None])
def test_a_damaged_version_can_be_replaced_and_withdrawn(first, second, folder, name, content):
    site.publish(first, folder, "b1")
    site.publish(second, folder, "b2")
    (folder / "b2" / name).unlink()
    if content:
        (folder / "b2" / name).write_bytes(content)
    assert command(folder, "--list") == command(folder, "--promote", "b1") == 0
    assert cli.main(["verify", str(folder)]) == command(folder, "--withdraw", "b2") == 0
    assert not (folder / "b2").exists()
    assert [command(tree, folder, "--version", "b2", "--stage") for tree in (first, second)] == [1, 0]


def test_each_binary_that_was_never_run_is_named(tmp_path, folder, capsys):
    never_run = [f"x86_64-linux-cuda-{code}" for code in (75, 80, 86, 89, 90)]
    tree = make(tmp_path / "work", [CPU, *never_run], smoke={"status": "not run"})
    record(tree, CPU)
    assert command(tree, folder, "--version", "b1", "--stage") == 0
    assert command(folder, "--promote", "b1") == 0
    said = capsys.readouterr().err
    assert all(said.count(f"{name.replace('-', '/')}/llama-app.zst") == 2 for name in never_run)
    assert PACKED not in said
