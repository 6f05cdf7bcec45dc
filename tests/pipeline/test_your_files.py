"""llamake overwrites and removes only what it made, and no secret reaches a file or a message."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import mirror
from llamake.base import files, layout, process, trees
from llamake.base.errors import LlamakeError
from llamake.graph import ownership
from machinery import git
from workspace import STANDIN

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


def test_a_semicolon_does_not_empty_the_folder_beside(work):
    files.write(work.folder.with_name("project") / "mine", "mine")
    odd = work.beside("project;v2")
    assert "the working directory has ';' in its path" in odd.fail("all")
    assert (work.folder.with_name("project") / "mine").exists() and not (odd.folder / "build").exists()


@pytest.mark.parametrize(
    "name", ["a$b", 'a"b', "a:b", "a,b", "a\\b", "a[b", "a>b", "a=b", "a`b", "a|b", "a*", "a\nb"]
)
def test_a_folder_that_a_tool_would_misread_is_refused(tmp_path, monkeypatch, name):
    (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / name)
    with pytest.raises(LlamakeError, match="the working directory has"):
        ownership.check_places(tmp_path)


@pytest.mark.parametrize("form", ["clone", "link", "named"])
def test_a_clone_in_llamakes_place_is_left_alone(work, form):
    work.run("PRESETS.md")
    clone = work.source if form == "link" else shutil.copytree(work.source, work.folder / layout.SOURCE)
    git(clone, "init", "-q")
    if form == "link":
        (work.folder / layout.SOURCE).symlink_to(clone)
    before = trees.times(clone)
    said = work.fail("all", **({"source": "build/source"} if form == "named" else {}))
    assert "nothing was changed" in said and trees.times(clone) == before


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("CMakePresets.json", ["all"]),
        ("CMakeLists.txt", ["presets"]),
        ("output/manifest.json", ["all", "--delete-all-output"]),
        ("build/reproduce/notes", ["reproduce"]),
        ("logs/source.log", ["all"]),
        ("reports/report.html", ["PRESETS.md"]),
    ],
)
def test_a_file_of_the_users_stops_a_run_before_any_write(work, name, words):
    files.write(work.folder / name, "mine")
    assert "is not llamake's" in work.fail(*words)
    held = dict(trees.walk(work.folder, lambda path: path.name in (".snakemake", "config.json")))
    assert {name: path.read_text() for name, path in held.items()} == {name: "mine"}


@pytest.mark.parametrize("name", ["PRESETS.md", "artefacts.json", "output/install.sh", "reports/run.json"])
def test_a_name_is_llamakes_only_once_it_is_claimed(folder, name):
    files.write(path := Path(name), "mine")
    with pytest.raises(LlamakeError, match="is not llamake's"):
        ownership.check([path])
    ownership.claim([path], None if "/" in name else b"mine")
    ownership.check([path])


def test_the_users_files_among_llamakes_own_stay(work):
    work.run("all")
    mine = ["output/licenses/MINE.txt", "output/.notes.part", "logs/mine.log", "reports/mine.json"]
    for name in mine:
        files.write(work.folder / name, "mine")
    work.run("all", "--forcerun", "release")
    files.write(work.folder / "PRESETS.md", "mine")
    assert "PRESETS.md is not llamake's" in work.fail("all", "--delete-all-output")
    work.run("release", "--delete-all-output")
    assert {(work.folder / name).read_text() for name in (*mine, "PRESETS.md")} == {"mine"}
    assert not work.packed().exists()


def test_a_working_directory_of_the_first_release_is_known(folder):
    shutil.copytree(RELEASED / "work", folder, dirs_exist_ok=True)
    shutil.copytree(RELEASED / "tree", layout.OUTPUT)
    made = [Path(name) for name, _ in trees.walk(folder)]
    for name in ("output/licenses/MINE.txt", "artefacts.json"):
        files.write(Path(name), "mine")
    ownership.check_build()
    ownership.check(made)
    ownership.claim([])
    shutil.rmtree(layout.BUILD)
    ownership.check(made)
    with pytest.raises(LlamakeError, match=r"artefacts\.json is not llamake's"):
        ownership.check([Path("artefacts.json")])
    ownership.remove_from(layout.OUTPUT / "licenses")
    assert [name for name, _ in trees.walk(layout.OUTPUT / "licenses")] == ["MINE.txt"]


def test_no_token_reaches_a_file_or_a_message(work, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "source", "gztar", STANDIN))
    work.folder.mkdir()
    with mirror.running() as server:
        url = server.serve("/a.tgz?private_token=s3cret", mirror.answer(archive.read_bytes()))
        login = server.url.replace("://", "://me:s3cret@")
        given = [
            f"cache={work.cache}",
            "presets=x86_64-linux-cpu-kkkkk",
            "smoke={enabled: false}",
            f"mirror={login}",
        ]

        def run(target, source):
            command = [*process.LLAMAKE, "run", target, "--config", *given, f"source={json.dumps(source)}"]
            env = os.environ | {"no_proxy": "127.0.0.1", "GIT_TERMINAL_PROMPT": "0"}
            return subprocess.run(command, cwd=work.folder, env=env, capture_output=True, text=True)

        results = [run("source", {"git": f"{login}/absent.git", "rev": "b1"})]
        kept = [path.read_bytes() for _, path in trees.walk(work.folder)]
        results.append(run("all", {"url": url, "sha256": files.file_digest(archive)}))
    assert [result.returncode for result in results] == [1, 0], results[1].stderr[-3000:]
    assert f"{server.url}/a.tgz" in (work.folder / "output/manifest.json").read_text()
    assert not any("s3cret" in result.stdout + result.stderr for result in results)
    assert not any(b"s3cret" in content for content in kept)
    written = [*trees.walk(work.folder), *trees.walk(work.cache)]
    assert [name for name, path in written if path.is_file() and b"s3cret" in path.read_bytes()] == []
