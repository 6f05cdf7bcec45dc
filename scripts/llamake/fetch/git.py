"""What llamake asks of git: one revision as an archive, and patches."""

import codecs
import json
import os
import re
import shutil
from pathlib import Path

from llamake.base import files, process
from llamake.base.errors import LlamakeError
from llamake.fetch import lock
from llamake.fetch.origins import Origin

_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_SHOWN_DIGITS = 9


def archive(origin: Origin, downloads: Path, scratch: Path) -> tuple[Path, str, bool]:
    """The revision as a tar file, its short commit, and whether it was at hand.

    A tag or branch is pinned to its commit in the lock, on first use.
    """
    pin_name = f"source {origin}"
    commit = origin.rev.lower() if _COMMIT.fullmatch(origin.rev.lower()) else None
    commit = commit or (lock.pinned(pin_name) or {}).get("commit")
    if commit and (kept := _kept(downloads, commit)):
        return kept, commit[:_SHOWN_DIGITS], True
    repository = scratch / "repository"
    found = _fetch(origin, commit or origin.rev, repository)
    if commit and found != commit:
        raise LlamakeError(
            f"{origin} is commit {found}, but {commit} is pinned", "give a commit, not a tag object"
        )
    # Attributes could drop files from the archive or stamp them.
    files.write(repository / "info" / "attributes", "* -export-ignore -export-subst\n")
    tar = scratch / "revision.tar"
    process.run([_git(), "-C", repository, "archive", "--output", tar, found], f"unpacking {origin}")
    sha256 = files.file_digest(tar)
    with files.aside(downloads / sha256) as temporary:
        shutil.move(tar, temporary)
    files.write_json(downloads / f"{found}.json", {"commit": found, "sha256": sha256})
    if not commit:
        lock.pin(pin_name, {"commit": found})
    return downloads / sha256, found[:_SHOWN_DIGITS], False


def _kept(downloads: Path, commit: str) -> Path | None:
    try:
        sha256 = json.loads((downloads / f"{commit}.json").read_bytes())["sha256"]
    except (FileNotFoundError, ValueError, KeyError):
        return None
    return downloads / sha256 if files.is_intact(downloads / sha256, sha256) else None


def _fetch(origin: Origin, rev: str, repository: Path) -> str:
    """git keeps the user's environment, which holds their credentials and proxy."""
    address = str(Path(origin.git).absolute()) if Path(origin.git).exists() else origin.git

    def run(*words: str | Path) -> str:
        remedy = "check the address; `rev` is a tag, a branch or a whole commit hash"
        return process.run(
            [_git(), "--git-dir", repository, *words], f"fetching {origin}", env=os.environ, remedy=remedy
        )

    run("init", "--quiet", "--bare")
    run("fetch", "--quiet", "--depth=1", "--", address, rev)
    return run("rev-parse", "FETCH_HEAD^{commit}").split()[-1]


def apply(patch: Path, tree: Path) -> None:
    text = patch.read_bytes().removeprefix(codecs.BOM_UTF8)
    # An editor that saved the patch with CRLF changed its header lines too; a patch of a CRLF file did not.
    if re.search(rb"^\+\+\+ .*\r$", text, re.MULTILINE):
        text = text.replace(b"\r\n", b"\n")
    clean = tree.parent / "next.patch"
    clean.write_bytes(text if text.endswith(b"\n") else text + b"\n")
    process.run(
        [_git(), "apply", "--whitespace=nowarn", clean],
        f"applying the patch {patch}",
        cwd=tree,
        # Within another repository, git would pass over every file without a word.
        env={"GIT_CEILING_DIRECTORIES": tree.parent, "GIT_DIR": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
        remedy="make the patch against this source, with `git diff` in its top folder",
    )


def _git() -> str:
    if path := shutil.which("git"):
        return path
    raise LlamakeError("`patches` and a `git` source need git, which is not on the PATH", "install git")
