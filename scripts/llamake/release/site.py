"""A site: release trees as `{version}/...`, and a file `latest` that names one."""

import errno
import logging
import os
import re
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from llamake.base import files
from llamake.base.errors import LlamakeError
from llamake.release import manifest
from llamake.release.manifest import Manifest

log = logging.getLogger(__name__)

LATEST = "latest"

_ASIDE = ".publishing-"
_MAX_LATEST = 200
_VERSION = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._+-]{0,98}[A-Za-z0-9])?")


def version_name(text: str) -> str:
    return text


def publish(release_dir: Path, site: Path, version: str) -> None:
    """Add a release and point `latest` at it. If the site has this very release, only `latest` moves."""
    if not _VERSION.fullmatch(version) or version.lower() == LATEST:
        raise LlamakeError(
            f'"{version}" cannot name a version',
            'use up to 100 letters, digits and . _ + -, with a letter or digit at each end, but not "latest"',
        )
    release = manifest.read(release_dir)
    if (site / manifest.NAME).exists():
        raise LlamakeError(f"{site} is a release tree, not a site", "give the site a folder of its own")
    for file in release.files:
        file.verified(release_dir)
    _check_latest(site)
    _make_public(site)
    _clear_leftovers(site)
    # Some hosts and file systems take two such names for one.
    twins = (path.name for path in site.iterdir() if path.name.lower() == version.lower())
    if twin := next((name for name in twins if name != version), None):
        raise LlamakeError(
            f'{site} has "{twin}", which differs from "{version}" in case alone', "use another"
        )
    if (site / version).exists() or not _add(release, release_dir, site / version):
        _check_same(release, site / version)
        log.info("%s already holds this release", site / version)
    files.write(site / LATEST, f"{version}\n")


def _check_latest(site: Path) -> None:
    """llamake writes a plain file there, which names one of the site's releases."""
    latest = site / LATEST
    if not os.path.lexists(latest):
        return
    if latest.is_file() and not latest.is_symlink() and latest.stat().st_size <= _MAX_LATEST:
        named = latest.read_text(encoding="utf-8-sig", errors="replace").strip()
        if _VERSION.fullmatch(named) and (site / named / manifest.NAME).is_file():
            return
    raise LlamakeError(
        f"{latest} names no release of this site, so it may be yours, and publishing would replace it",
        "nothing was changed; move it away, or give the site a folder of its own",
    )


def _clear_leftovers(site: Path) -> None:
    """Those of a publisher that was killed. One that is at work holds its folder's lock."""
    for folder in site.glob(f"{_ASIDE}*"):
        if (
            folder.is_dir()
            and not folder.is_symlink()
            and {path.name for path in folder.iterdir()} <= {"lock", "tree"}
        ):
            with suppress(OSError, LlamakeError), files.locked(folder / "lock", wait=False):
                shutil.rmtree(folder)


def _make_public(folder: Path) -> None:
    """A web server is another user, so what is made here is readable whatever the umask."""
    if not folder.is_dir():
        _make_public(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(folder.stat().st_mode | 0o755)


def _add(release: Manifest, release_dir: Path, target: Path) -> bool:
    """Copy aside, check the copy, and rename. Returns False if another publisher was first."""
    with tempfile.TemporaryDirectory(prefix=_ASIDE, dir=target.parent) as aside, ExitStack() as held:
        # Where the file system has no locks, no other publisher takes the folder for a leftover either.
        with suppress(LlamakeError):
            held.enter_context(files.locked(Path(aside, "lock")))
        tree = Path(aside, "tree")
        for file in release.files:
            _copy(release_dir / file.path, tree / file.path, 0o755 if file.runs else 0o644)
            file.verified(tree)
        _copy(release_dir / manifest.NAME, tree / manifest.NAME, 0o644)
        if manifest.read(tree) != release:
            raise LlamakeError(
                f"{release_dir} changed while it was published", "let its run end, and try again"
            )
        try:
            tree.rename(target)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            return False
    return True


def _copy(origin: Path, target: Path, mode: int) -> None:
    """On the disk before it returns, so that after a crash `latest` names nothing half written."""
    _make_public(target.parent)
    with origin.open("rb") as source, target.open("wb") as file:
        shutil.copyfileobj(source, file)
        file.flush()
        os.fsync(file.fileno())
    target.chmod(mode)


def _check_same(release: Manifest, published: Path) -> None:
    remedy = "a published version never changes; give another --version"
    if not (published / manifest.NAME).is_file() or manifest.read(published) != release:
        raise LlamakeError(f"{published} exists, and is not this release", remedy)
    try:
        for file in release.files:
            file.verified(published)
    except LlamakeError as error:
        raise LlamakeError(f"the published copy is damaged: {error.cause}", remedy) from None
