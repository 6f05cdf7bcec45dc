"""A failed smoke test stays while the binary's hash does, unless the user dismisses it."""

import json
import random
import shutil
from pathlib import Path

import pytest

from llamake import cli
from llamake.base import files, trees
from llamake.base.errors import LlamakeError
from llamake.release import manifest, verdict_files
from release.stand_ins import make, record, seal

CPU, CUDA = "x86_64-linux-cpu-any", "x86_64-linux-cuda-90"
RELEASED = Path(__file__).parents[1] / "released"


def llamake(*words):
    return cli.main(list(map(str, words)))


def publishes(tree, *words):
    """To a site beside the tree, as the version b1."""
    return llamake("publish", tree, tree.with_name("site"), "--version", "b1", *words) == 0


def smoke_of(tree):
    return manifest.read(tree).binaries[0].smoke


def test_a_failure_outlives_a_pass_a_new_manifest_and_a_merge(tmp_path, capsys):
    tree, sound = make(tmp_path / "work", [CPU]), make(tmp_path / "sound", [CPU])
    failure = record(tree, CPU, "failed")
    record(tree, CPU)
    assert not publishes(tree) and f"failure {failure.id} " in capsys.readouterr().err
    assert llamake("merge", sound, tree, "--into", tmp_path / "merged") == 0
    assert smoke_of(tmp_path / "merged").status == "failed" and not publishes(tmp_path / "merged")
    with pytest.raises(LlamakeError, match="wrong logits"):
        make(tmp_path / "work", [CPU])
    assert not list(tmp_path.glob("**/site"))
    assert publishes(make(tmp_path / "work", [CPU], mark="mended"))
    with pytest.raises(LlamakeError, match="wrong logits"):
        make(tmp_path / "work", [CPU])


def test_a_merge_keeps_the_failure_of_a_binary_that_its_tree_no_longer_lists(tmp_path):
    record(make(tmp_path / "one", [CPU, CUDA]), CUDA, "failed")
    assert llamake("merge", make(tmp_path / "one", [CPU]), "--into", tmp_path / "first") == 0
    assert (
        llamake("merge", tmp_path / "first", make(tmp_path / "two", [CUDA]), "--into", tmp_path / "all") == 0
    )
    assert publishes(tmp_path / "first") and not publishes(tmp_path / "all", "--version", "b2")


def test_a_recorded_pass_reaches_a_new_manifest_and_a_signed_site(tmp_path, keys):
    tree = make(tmp_path, [CUDA], smoke={"status": "not run"})
    record(tree, CUDA)
    assert publishes(tree, "--require", CUDA, "--on-hardware", "--sign", keys[0])
    assert llamake("verify", tmp_path / "site", "--key", f"{keys[0]}.pub") == 0
    assert not (tmp_path / "site/b1" / verdict_files.FOLDER).exists()
    assert (seal(tmp_path) / manifest.NAME).read_bytes() == (
        tmp_path / "site/b1" / manifest.NAME
    ).read_bytes()
    assert smoke_of(tree).status == "passed"


def test_a_dismissal_covers_one_failure_and_shows_in_the_published_manifest(tmp_path, capsys):
    tree = make(tmp_path / "work", [CPU], smoke={"status": "not run"})
    first = record(tree, CPU, "failed")
    stale = shutil.copytree(tree, tmp_path / "copy")
    for words in ([first.id, "--reason", " "], [first.id, "0badc0de", "--reason", "a typing error"]):
        assert llamake("dismiss", tree, *words) == 1 and not publishes(tree)
    assert llamake("dismiss", tree, first.id.upper(), "--reason", "bad memory in /home/me/rig") == 0
    assert llamake("merge", stale, tree, "--into", tmp_path / "merged") == 0
    assert not publishes(tmp_path / "merged", "--require", CPU) and publishes(tmp_path / "merged")
    assert "was dismissed: bad memory in (path)" in capsys.readouterr().err
    assert llamake("merge", tmp_path / "site/b1", "--into", tmp_path / "again") == 0
    for each in (tmp_path / "site/b1", tmp_path / "again", seal(tmp_path / "work")):
        assert (smoke_of(each).status, smoke_of(each).dismissed) == ("not run", ["bad memory in (path)"])
    record(tree, CPU, "failed")
    assert not publishes(tree)


@pytest.mark.parametrize("seed", range(3))
def test_in_any_history_a_binary_has_failed_exactly_if_a_failure_was_not_dismissed(tmp_path, seed):
    chance, built = random.Random(seed), make(tmp_path, [CPU], smoke={"status": "not run"})
    # For each tree: the failures that it has heard of, the dismissals, and whether each pass was on software.
    known = {shutil.copytree(built, tmp_path / name): (set(), set(), set()) for name in "abc"}
    for turn in range(16):
        tree, other = chance.sample(list(known), 2)
        failed, dismissed, passes = known[tree]
        match chance.choice(["fail", "pass", "dismiss", "dismiss", "merge"]):
            case "fail":
                failed.add(record(tree, CPU, "failed").id)
            case "pass":
                passes.add(record(tree, CPU, software=chance.random() < 0.5).software)
            case "dismiss" if standing := sorted(failed - dismissed):
                verdict_files.dismiss(tree, standing[:1], "the machine")
                dismissed.add(standing[0])
            case "merge":
                assert llamake("merge", tree, other, "--into", tmp_path / str(turn)) == 0
                known[tmp_path / str(turn)] = tuple(map(set.union, known[tree], known[other]))
        for each, (failed, dismissed, passes) in known.items():
            found = verdict_files.current_manifest(each).binaries[0].smoke
            assert found.status == ("failed" if failed - dismissed else "passed" if passes else "not run")
            assert found.software == (found.status == "passed" and False not in passes)
            assert bool(found.dismissed) == bool(dismissed)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), "failed a smoke test"),
        (lambda text: text[:-9], "is damaged"),
        (lambda text: text.replace(b'"format": 1', b'"format": 2'), "of a later format"),
    ],
)
def test_a_failure_is_never_passed_over_for_the_state_of_its_file(tmp_path, capsys, change, cause):
    tree = make(tmp_path, [CPU])
    path = record(tree, CPU, "failed").path(tree)
    path.write_bytes(change(path.read_bytes()))
    assert not publishes(tree) and cause in capsys.readouterr().err


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_an_earlier_tree_is_published_unchanged_and_keeps_the_failure_in_its_manifest(tmp_path, version):
    tree = shutil.copytree(RELEASED / version / "tree", tmp_path / "tree")
    assert publishes(tree) and trees.index(tree) == trees.index(RELEASED / version / "tree")
    assert (tmp_path / "site/b1" / manifest.NAME).read_bytes() == (tree / manifest.NAME).read_bytes()
    data = json.loads((tree / manifest.NAME).read_bytes())
    binary = next(file for file in data["files"] if "smoke" in file)
    binary["smoke"] = {"status": "failed", "software": False}
    files.write_json(tree / manifest.NAME, data)
    assert llamake("merge", RELEASED / version / "tree", tree, "--into", tmp_path / "merged") == 0
    for name in ("tree", "merged"):
        assert not publishes(tmp_path / name, "--version", name)
        assert llamake("dismiss", tmp_path / name, binary["sha256"][:8], "--reason", "a broken GPU") == 0
        assert publishes(tmp_path / name, "--version", name)
