"""Publishing signs only what it has checked, and a signed site stays signed."""

import os
import pty
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from llamake import cli
from llamake.base import files, trees
from llamake.publish import signing, site
from machinery import need
from release.stand_ins import make


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    return [make(tmp_path_factory.mktemp(mark), ["x86_64-linux-cpu-kkkkk"], mark=mark) for mark in "abc"]


@pytest.fixture
def www(tmp_path):
    return tmp_path / "www"


def publishes(*words):
    return cli.main(["publish", *map(str, words)]) == 0


def verifies(folder, key):
    return cli.main(["verify", str(folder), "--key", f"{key}.pub"]) == 0


@pytest.fixture
def refusal(www, capsys):
    """Runs a `publish` that must fail and change nothing, and returns its message."""

    def run(*words):
        before = trees.index(www)
        capsys.readouterr()
        assert not publishes(*words) and trees.index(www) == before
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize("signature", ["kept", "of another text", "removed", "by another key", "of b2"])
@pytest.mark.parametrize("has_others", [False, True])
def test_replaced_files_are_not_signed(releases, www, keys, tmp_path, refusal, signature, has_others):
    site.publish(releases[0], www, "b1", keys[0], stage=True)
    if has_others:
        site.publish(releases[1], www, "b2", keys[0])
    name, key = ("b2", keys[0]) if signature == "of b2" else ("b1", keys[1])
    site.publish(releases[2], tmp_path / "elsewhere", name, None if signature == "removed" else key)
    kept = {"kept": [signing.NAME, signing.SIGNATURE], "of another text": [signing.SIGNATURE]}
    for each in kept.get(signature, []):
        shutil.copy(www / "b1" / each, tmp_path / "elsewhere" / name)
    shutil.rmtree(www / "b1")
    (tmp_path / "elsewhere" / name).rename(www / "b1")
    for words in ([www, "--promote", "b1"], [www / "b1", www, "--version", "b9"]):
        assert "may have been changed" in refusal(*words, "--sign", keys[0], "--change-key")
    assert "is not this release" in refusal(releases[0], www, "--version", "b1", "--sign", keys[0])


def test_a_manifest_with_other_bytes_is_not_signed(releases, www, keys, refusal):
    site.publish(releases[0], www, "b1")
    path = www / "b1/manifest.json"
    path.write_text(path.read_text().replace("{", '{"added": "by someone else",', 1))
    assert "is not this release" in refusal(releases[0], www, "--version", "b1", "--sign", keys[0])


def test_a_serial_far_ahead_is_followed_only_if_the_key_signed_it(releases, www, keys, refusal):
    site.publish(releases[0], www, "b1", keys[0])
    ahead = replace(signing.Statement.read(www / "b1"), serial=10**15)
    ahead.write(www / "b1", None)
    assert "far ahead of the clock" in refusal(releases[1], www, "--version", "b2", "--sign", keys[0])
    ahead.write(www / "b1", keys[0])
    site.publish(releases[1], www, "b2", keys[0])
    assert signing.Statement.read(www / "b2").serial == 10**15 + 1


@pytest.mark.parametrize(
    "layout",
    [
        "# retired: {old}\n{new}\n",
        "\ufeff#{old}\r\n\r\n\t{new}\r\n",
        "was {old}\n{new}",
        "{new} replaces {old}\n",
    ],
)
def test_a_key_in_a_comment_is_no_key(releases, keys, tmp_path, layout):
    new, old = (key.with_suffix(".pub").read_text().strip() for key in keys)
    files.write(tmp_path / "trusted.pub", layout.format(old=old, new=new))
    files.write(tmp_path / "retired.pub", f"# {old}\n")
    for key in keys:
        site.publish(releases[0], tmp_path / key.name, "b1", key)
    assert [verifies(tmp_path / key.name, tmp_path / "trusted") for key in keys] == [True, False]
    assert not verifies(tmp_path / keys[1].name, tmp_path / "retired")


@pytest.mark.parametrize("has_unsigned_latest", [False, True])
def test_a_staged_signature_is_not_dropped(releases, www, keys, refusal, has_unsigned_latest):
    if has_unsigned_latest:
        site.publish(releases[0], www, "b0")
    assert publishes(releases[1], www, "--version", "b1", "--stage", "--sign", keys[0])
    assert "is signed" in refusal(www, "--promote", "b1")
    for tree, name in ((releases[1], "b1"), (releases[2], "b2")):
        assert "is signed" in refusal(tree, www, "--version", name)
    assert publishes(www, "--promote", "b1", "--sign", keys[0]) and verifies(www, keys[0])


def test_an_unsigned_version_is_signed_from_the_publishers_own_tree(releases, www, keys, refusal):
    site.publish(releases[0], www, "b1")
    site.publish(releases[1], www, "b2", stage=True)
    assert "is not signed" in refusal(www, "--promote", "b2", "--sign", keys[0])
    assert publishes(releases[1], www, "--version", "b2", "--stage", "--sign", keys[0])
    assert verifies(www / "b2", keys[0])
    assert ((www / "latest").read_text(), signing.Statement.read(www / "b2").state) == ("b1", signing.STAGED)
    latest = [releases[0], www, "--version", "b1", "--sign", keys[0]]
    assert "leave out --stage" in refusal(*latest, "--stage")
    assert publishes(*latest) and publishes(*latest, "--stage") and verifies(www, keys[0])


@pytest.mark.parametrize("first", [[], ["--stage"]])
def test_the_key_changes_only_when_that_is_asked_for(releases, www, keys, refusal, first):
    assert publishes(releases[0], www, "--version", "b1", "--sign", keys[0], *first)
    second = [releases[1], www, "--version", "b2", "--sign", keys[1]]
    for words in (second, [*second, "--stage"], [www, "--promote", "b1", "--sign", keys[1]]):
        assert "signed by another key" in refusal(*words)
    assert publishes(*second, "--change-key") and verifies(www, keys[1])
    assert "signed by another key" in refusal(releases[2], www, "--version", "b3", "--sign", keys[0])
    assert "may have been changed" in refusal(www, "--promote", "b1", "--sign", keys[1])
    assert publishes(releases[0], www, "--version", "b1", "--sign", keys[1], "--stage")
    assert publishes(www, "--promote", "b1", "--sign", keys[1]) and verifies(www, keys[1])


@pytest.mark.parametrize("kind", [["ed25519"], ["ecdsa"], ["rsa", "-b", "1024"]])
def test_a_signature_names_its_key(releases, www, tmp_path, kind):
    subprocess.run([need("ssh-keygen"), "-q", "-N", "", "-f", tmp_path / "key", "-t", *kind], check=True)
    site.publish(releases[0], www, "b1", tmp_path / "key")
    assert signing.signer(www / "b1") == signing.public_key(tmp_path / "key.pub")


@pytest.fixture
def with_passphrase(releases, www, tmp_path, monkeypatch):
    """A command that signs with a key whose passphrase is "sesame", on a desktop that has no askpass."""
    words = ["-q", "-t", "ed25519", "-a", "1", "-N", "sesame", "-f", tmp_path / "key"]
    subprocess.run([need("ssh-keygen"), *words], check=True)
    for name in ("SSH_ASKPASS_REQUIRE", "SSH_AUTH_SOCK"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DISPLAY", "none")
    monkeypatch.setenv("SSH_ASKPASS", str(tmp_path / "askpass"))
    words = ["publish", releases[0], www, "--version", "b1", "--sign", tmp_path / "key"]
    return [sys.executable, "-m", "llamake", *words]


def test_a_passphrase_is_asked_for_once_on_the_terminal(with_passphrase, www, tmp_path):
    ours, theirs = pty.openpty()
    # The shell gets the terminal by opening it in a new session. llamake's standard input is no terminal.
    shell = ["sh", "-c", 'exec 3<>"$0"; "$@" </dev/null; echo "status $?" >&3', os.ttyname(theirs)]
    with subprocess.Popen([*shell, *with_passphrase], start_new_session=True):
        shown = b""
        while b"status " not in shown or not shown.endswith(b"\n"):
            shown += os.read(ours, 1)
            if b"passphrase" in shown and shown.endswith(b": "):
                os.write(ours, b"sesame\n")
    os.close(ours)
    os.close(theirs)
    assert shown.count(b"passphrase") == 1 and b"status 0" in shown and verifies(www, tmp_path / "key")


def test_without_a_terminal_a_passphrase_needs_an_askpass(with_passphrase, www, tmp_path):
    result = subprocess.run(with_passphrase, start_new_session=True, capture_output=True, text=True)
    assert "no terminal to ask for it" in result.stderr and not list(www.iterdir())
    files.write(tmp_path / "askpass", "#!/bin/sh\necho sesame\n", executable=True)
    subprocess.run(with_passphrase, start_new_session=True, check=True)
    assert verifies(www, tmp_path / "key")
