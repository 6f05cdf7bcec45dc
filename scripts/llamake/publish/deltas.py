"""Deltas: small files that turn an earlier version's program into this version's.

They lie in a published version's folder, as `deltas/SHA256.zst`. `deltas.txt` lists them, and the version's
statement has the hash of that list.
"""

import logging
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path, PurePosixPath

from llamake.base import files, words
from llamake.base.errors import LlamakeError
from llamake.base.progress_lines import Progress
from llamake.package import patching, unpacking
from llamake.publish import versions
from llamake.publish.storage import Readable
from llamake.release.manifest import File, Manifest

log = logging.getLogger(__name__)

FORMAT = 1
NAME = "deltas.txt"
OWN_FILE = re.compile(r"deltas\.txt|deltas/[0-9a-f]{64}\.zst")

_ROW = re.compile(r"delta" + r" ([0-9a-f]{64})" * 4 + r" (\d{1,12})")
_LARGEST_SHARE = 0.8
"""A delta that is a larger share of the whole download than this is not worth its room on the site."""
_MOST_THREADS = 4
"""Each thread holds both programs twice in memory."""


@dataclass(frozen=True, order=True)
class Delta:
    packed: str
    """The hash of the download that the delta stands in for."""
    earlier: str
    """The hash of the program that it is applied to."""
    result: str
    """The hash of the program that it gives."""
    sha256: str
    size: int

    @property
    def path(self) -> str:
        return f"deltas/{self.sha256}.zst"


def read(path: Path) -> list[Delta]:
    head, *lines = path.read_text(errors="replace").splitlines() or [""]
    if head != f"format {FORMAT}":
        raise LlamakeError(f"{path} is damaged, or of a later format", "copy it again, or upgrade llamake")
    return [Delta(row[1], row[2], row[3], row[4], int(row[5])) for row in map(_ROW.fullmatch, lines) if row]


def write(release_dir: Path, release: Manifest, site: Readable, earlier: Sequence[str], folder: Path) -> str:
    """Write the deltas from these versions of the site into `folder`, with their list.

    Returns the hash of the list. If there is no delta, nothing is written and the result is empty.
    """
    platforms = _platforms_that_patch(release_dir, release)
    programs = [file for file in release.of_kind("llama", "program") if _platform(file) in platforms]
    listings: dict[str, dict[str, File]] = {}
    for version in earlier if programs else ():
        # A damaged version must not stop its replacement.
        with suppress(LlamakeError):
            listings[version] = {file.path: file for file in versions.manifest_of(site, version).files}
    pairs = {
        (file.sha256, old.sha256): (file, version, old)
        for file in programs
        for version, listing in listings.items()
        if (old := listing.get(file.path)) and old.sha256 != file.sha256
    }

    def make(pair: tuple[File, str, File]) -> Delta | None:
        file, version, old = pair
        try:
            site.local(f"{version}/{old.path}", old.size)
            before = _unpacked(old.verified(site.root / version))
            after = _unpacked(release_dir / file.path)
        except LlamakeError as error:
            cause = error.cause.replace(str(site.root), site.address)
            log.warning("warning: no delta is made for %s from %s, since %s", file.path, version, cause)
            return None
        finally:
            site.forget(f"{version}/{old.path}")
        if len(content := patching.delta(before, after)) > _LARGEST_SHARE * file.size:
            return None
        delta = Delta(
            file.sha256, files.digest(before), files.digest(after), files.digest(content), len(content)
        )
        files.write(folder / delta.path, content)
        return delta

    made, progress = set(), Progress("making deltas", "files")
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        for count, delta in enumerate(pool.map(make, pairs.values()), 1):
            made.update([delta] if delta else [])
            progress.show(count, len(pairs))
    if not made:
        return ""
    rows = [("format", FORMAT), *(("delta", *astuple(delta)) for delta in sorted(made))]
    files.write(folder / NAME, "".join(" ".join(map(str, row)) + "\n" for row in rows))
    sizes = {file.sha256: file.size for file in programs}
    log.info(
        "made %s of %s, in the place of downloads of %s",
        words.counted(len(made), "delta"),
        words.size(sum(delta.size for delta in made)),
        words.size(sum(sizes[delta.packed] for delta in made)),
    )
    return files.file_digest(folder / NAME)


def _platform(file: File) -> tuple[str, ...]:
    return tuple(file.path.split("/")[:2])


def _platforms_that_patch(release_dir: Path, release: Manifest) -> set[tuple[str, ...]]:
    """The platforms whose unzstd applies deltas. A fetched one, or that of llamake 0.2.0, does not."""
    helpers = (file for file in release.of_kind("helper") if PurePosixPath(file.path).stem == "unzstd")
    return {_platform(file) for file in helpers if patching.OPTION in (release_dir / file.path).read_bytes()}


def _unpacked(path: Path) -> bytes:
    too_large = LlamakeError(f"{path} unpacks to over {patching.MAX_BYTES >> 20} MiB")
    return b"".join(unpacking.pieces(path, patching.MAX_BYTES, too_large))
