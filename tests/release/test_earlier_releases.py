"""What users stored with an earlier llamake still opens."""

import shutil
import subprocess
from pathlib import Path

import pytest

from llamake import cli
from llamake.base import trees
from llamake.cache.store import Store
from llamake.fetch import git, lock
from llamake.fetch.origins import Origin
from llamake.presets.catalog import Catalog
from llamake.release import installer
from llamake.smoke import release_tree
from release.stand_ins import make


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "released", tmp_path / "released")


def test_its_cache(released, capsys):
    place = ["--cache", str(released / "cache")]
    assert Store(released / "cache").load("a" * 64)[0] == b"a component"
    assert [
        cli.main(["cache", *words, *place]) for words in (["verify"], ["stats"], ["gc", "--size", "0"])
    ] == [0] * 3
    assert "1 entries are whole" in capsys.readouterr().out
    assert list(trees.index(released / "cache")) == ["store-v1/format"]


def test_its_lock_keeps_its_pins_and_loses_its_token(released):
    path, origin = released / "llamake.lock", Origin(git="https://me:another@example.org/llama.git", rev="b1")
    assert lock.pinned(git.pin_name(origin), path) == {"commit": "c" * 40}
    lock.pin("one more", {"tag": "v1"}, path)
    assert len(lock.pins(path)) == 3 and "s3cret" not in path.read_text()


def install(program, origin, prefix):
    command = ["sh", program, "--from", origin, "--prefix", prefix]
    return subprocess.check_output(command, env={"PATH": "/usr/bin:/bin", "CUDA_GPU": "89"}, text=True)


def test_its_release_tree(released, tmp_path):
    held = release_tree.read(released / "tree", Catalog.load(), ["*"]).binaries
    assert [preset.variants for preset in held] == [(), ()]
    assert cli.main(["publish", str(released / "tree"), str(tmp_path / "site"), "--version", "b1"]) == 0
    assert "x86_64-linux-cuda-86 of b1" in install(installer.SCRIPT, tmp_path / "site", tmp_path / "prefix")


def test_its_installer_takes_a_release_of_today(released, tmp_path):
    tree = make(tmp_path / "today", ["x86_64-linux-cuda-86", "x86_64-linux-cuda-probe"])
    assert "x86_64-linux-cuda-86" in install(released / "tree/install.sh", tree, tmp_path / "prefix")
