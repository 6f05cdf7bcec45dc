"""`withdrawn.txt` in a site, which keeps the hash of the manifest of each version that was removed.

Caches, mirrors and installs may still hold such a version, so its name is never given to other bytes.
"""

import re
from contextlib import suppress

from llamake.base import files
from llamake.base.errors import LlamakeError
from llamake.publish import signing
from llamake.publish.signing import Statement
from llamake.publish.storage import Storage
from llamake.release import manifest

FORMAT = 1
NAME = "withdrawn.txt"

_HEAD = ["format", str(FORMAT)]
_UNKNOWN = "unknown"
"""Stands for the hash of a version that was too damaged to show it. No release matches it."""


def _rows(site: Storage) -> list[list[str]]:
    if not (path := site.local(NAME)).exists():
        return []
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    rows = [line.split() for line in text.splitlines() if line.strip()]
    if rows[:1] != [_HEAD] or any(len(row) != len(_HEAD) for row in rows):
        raise LlamakeError(
            f"{path} is not llamake's list of withdrawn versions, or is of a later format",
            "nothing was changed; restore it, move it away if it is yours, or upgrade llamake",
        )
    return rows[1:]


def check(site: Storage, version: str, manifest_digest: str) -> None:
    for name, digest in _rows(site):
        if name.lower() == version.lower() and digest != manifest_digest:
            raise LlamakeError(
                f'another release was published as "{name}" and withdrawn, and users may still hold it',
                "a published version never changes; give another --version",
            )


def includes(site: Storage, version: str) -> bool:
    return version.lower() in (name.lower() for name, _ in _rows(site))


def record(site: Storage, version: str, statement: Statement | None) -> None:
    path = site.local(f"{version}/{manifest.NAME}")
    digest = statement.manifest if statement else files.file_digest(path) if path.is_file() else _UNKNOWN
    if version not in (name for name, _ in _rows(site)):
        rows = [_HEAD, *_rows(site), [version, digest]]
        site.write(NAME, "".join(f"{' '.join(row)}\n" for row in rows))


def check_holds_only_its_release(site: Storage, version: str, *added: re.Pattern[str]) -> None:
    """Refuse to remove a file that the release does not list, unless its name shows that publishing added it.

    SHA256SUMS stands in for a damaged manifest.
    """
    folder = site.tree(version, manifest.NAME, manifest.SUMS)
    ours = {manifest.NAME, manifest.SUMS, signing.NAME, signing.SIGNATURE}
    try:
        ours.update(file.path for file in manifest.read(folder).files)
    except LlamakeError:
        with suppress(FileNotFoundError):
            sums = (folder / manifest.SUMS).read_text(errors="replace")
            ours.update(re.findall(r"^[0-9a-f]{64}  (.+)$", sums, re.MULTILINE))
    unlisted = (name for name in site.files_in(version) if name not in ours)
    if others := [name for name in unlisted if not any(pattern.fullmatch(name) for pattern in added)]:
        raise LlamakeError(
            f"{folder / others[0]} is no part of that release", "nothing was changed; move it away"
        )
