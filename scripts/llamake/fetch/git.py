"""What llamake asks of git: one revision as an archive, and patches."""

import codecs
import json
import os
import re
import shutil
from pathlib import Path

from llamake.base import files, process, trees
from llamake.base.errors import LlamakeError
from llamake.fetch import lock
from llamake.fetch.origins import Origin

_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_USUAL_TAG = re.compile(r"b\d{1,9}|v\d+(\.\d+)+")
"""A lock says of any other name whether it is a tag."""
_SHOWN_DIGITS = 9
_OF_ANOTHER_REPOSITORY = ("GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
"""A git hook that runs llamake has these set."""


def pin_name(origin: Origin) -> str:
    return f"source {origin}"


def tag(origin: Origin) -> str:
    """The name of the revision if it is a tag, once that is pinned."""
    name = origin.rev.removeprefix("refs/tags/")
    return name if _USUAL_TAG.fullmatch(name) or "tag" in (lock.pinned(pin_name(origin)) or {}) else ""


def archive(origin: Origin, downloads: Path, scratch: Path) -> tuple[Path, str, bool]:
    """The revision as a tar file, its short commit, and whether it was at hand.

    A tag or branch is pinned to its commit in the lock, on first use.
    """
    commit = origin.rev.lower() if _COMMIT.fullmatch(origin.rev.lower()) else None
    commit = commit or (lock.pinned(pin_name(origin)) or {}).get("commit")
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
        is_tag = "\ttag '" in (repository / "FETCH_HEAD").read_text(errors="replace")
        lock.pin(
            pin_name(origin), {"commit": found} | ({"tag": origin.rev} if is_tag and not tag(origin) else {})
        )
    return downloads / sha256, found[:_SHOWN_DIGITS], False


def _kept(downloads: Path, commit: str) -> Path | None:
    try:
        sha256 = json.loads((downloads / f"{commit}.json").read_bytes())["sha256"]
    except (FileNotFoundError, ValueError, KeyError):
        return None
    return downloads / sha256 if files.is_intact(downloads / sha256, sha256) else None


def _fetch(origin: Origin, rev: str, repository: Path) -> str:
    """git keeps the user's environment, which holds their credentials and proxy."""
    from llamake.fetch import download

    address = str(Path(origin.git).absolute()) if Path(origin.git).exists() else origin.git
    roots = download.certificates()
    environment = {"GIT_SSL_CAINFO": roots} if roots else {}
    environment |= {name: text for name, text in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}

    def run(*words: str | Path) -> str:
        remedy = "check the address; `rev` is a tag, a branch or a whole commit hash"
        return process.run(
            [_git(), "--git-dir", repository, *words], f"fetching {origin}", env=environment, remedy=remedy
        )

    # A repository takes objects of its own hash function alone, whatever the user's default is.
    sample = rev if _COMMIT.fullmatch(rev) else run("ls-remote", "--", address, rev)
    function = "sha256" if re.search("^[0-9a-f]{64}", sample, re.MULTILINE) else "sha1"
    run("init", "--quiet", "--bare", f"--object-format={function}")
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
        [_git(), "apply", "--whitespace=nowarn", f"-p{_prefixes(text, patch, tree)}", clean],
        f"applying the patch {patch}",
        cwd=tree,
        # Within another repository, git would pass over every file without a word.
        env={"GIT_CEILING_DIRECTORIES": tree.parent, "GIT_DIR": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
        remedy="make the patch against this source, with `git diff` in its top folder",
    )


def _prefixes(text: bytes, patch: Path, tree: Path) -> int:
    """How many folders stand before each name: 1 for git's `a/` and `b/`, and 0 for `--no-prefix`."""
    named = re.findall(rb'^--- (.*)\n\+\+\+ "?([^\t\n]*)', text, re.MULTILINE)
    for _, name in named:
        trees.check_depth(os.fsdecode(name), patch)
    if re.search(rb"^diff --git (.+) \1$", text, re.MULTILINE):
        return 0
    # A changed file under the wrong name is not found, but a new one would land a folder too high.
    for name in (os.fsdecode(name) for old, name in named if old.startswith(b"/dev/null")):
        if "/" not in name or (tree / name.partition("/")[0]).is_dir():
            raise LlamakeError(
                f"the patch {patch} adds {name}, with no a/ and b/ before its names",
                "make the patch with `git diff` in the source's top folder",
            )
    return 1


def _git() -> str:
    if path := shutil.which("git"):
        return path
    raise LlamakeError("`patches` and a `git` source need git, which is not on the PATH", "install git")
