"""A site: release trees as `{version}/...`, and a file `latest` that names one."""

import errno
import logging
import os
import re
import shutil
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from llamake.base import files, trees, words
from llamake.base.errors import LlamakeError, did_you_mean
from llamake.release import manifest, signing, verdict_files
from llamake.release.manifest import Manifest
from llamake.release.signing import Statement

log = logging.getLogger(__name__)

LATEST = "latest"

_ASIDE = ".publishing-"
_MAX_LATEST = 200
_RESERVED = {
    name.lower()
    for name in (LATEST, manifest.NAME, manifest.SUMS, signing.NAME, signing.SIGNATURE, "install.txt")
}
"""A site with a folder of such a name would be taken for a release tree."""
_VERSION = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._+-]{0,98}[A-Za-z0-9])?")


def version_name(text: str) -> str:
    """The text itself, or a ValueError if no folder of a site can have that name."""
    if not _VERSION.fullmatch(text) or text.lower() in _RESERVED:
        raise ValueError(
            f'"{text}" cannot name a version\n'
            "use up to 100 letters, digits and . _ + -, with a letter or digit at each end, "
            'but not "latest" or the name of a release\'s file'
        )
    return text


def _checked(version: str) -> str:
    try:
        return version_name(version)
    except ValueError as error:
        raise LlamakeError(*str(error).rsplit("\n", 1)) from None


def publish(
    release_dir: Path, site: Path, version: str, key: Path | None = None, *, stage: bool = False
) -> None:
    """Add a release, and unless it is staged, point `latest` at it. A version that is there is not copied."""
    _checked(version)
    release = verdict_files.current_manifest(release_dir)
    if (site / manifest.NAME).exists():
        raise LlamakeError(f"{site} is a release tree, not a site", "give the site a folder of its own")
    for file in release.files:
        file.verified(release_dir)
    verdict_files.check_none_failed(release_dir, release)
    current = latest(site)
    if current and not key and (site / current / signing.SIGNATURE).exists():
        raise LlamakeError(
            f"{site} is signed, so those who hold its key would refuse an unsigned release",
            "give --sign KEY, or start another site",
        )
    _make_public(site)
    _clear_leftovers(site)
    # Some hosts and file systems take two such names for one.
    twins = (path.name for path in site.iterdir() if path.name.lower() == version.lower())
    if twin := next((name for name in twins if name != version), None):
        raise LlamakeError(
            f'{site} has "{twin}", which differs from "{version}" in case alone', "use another"
        )
    _warn(release, release_dir, version, site / current if current and not stage else None)
    # The clock is the least, so that the serial also grows on a site that is made anew for each release.
    serial = max([int(time.time()), *(each.serial + 1 for each in versions(site).values() if each)])
    state = signing.STAGED if stage else signing.RELEASED
    if (site / version).exists() or not _add(release, release_dir, site / version, serial, state, key):
        _check_same(release, site / version)
        log.info("%s already holds this release", site / version)
        if not stage:
            Statement.of(site / version, version, serial, signing.RELEASED).write(site / version, key)
    if not stage:
        # Without a newline, which llama-install.sh's installers would keep.
        files.write(site / LATEST, version)


def versions(site: Path) -> dict[str, Statement | None]:
    """The earliest first."""
    folders = (
        path.parent for path in site.glob(f"*/{manifest.NAME}") if _VERSION.fullmatch(path.parent.name)
    )
    found = {folder.name: Statement.read(folder) for folder in folders}
    return dict(sorted(found.items(), key=lambda item: (item[1].serial if item[1] else 0, item[0])))


def folder_of(site: Path, version: str) -> Path:
    if version not in (held := versions(site)):
        raise LlamakeError(
            f'{site} has no version "{version}"', f"{did_you_mean(version, held)}--list shows them"
        )
    return site / version


def withdraw(site: Path, version: str) -> None:
    folder = folder_of(site, version)
    if version == latest(site):
        raise LlamakeError(f"{version} is the latest version of {site}", "promote another one first")
    ours = {
        manifest.NAME,
        signing.NAME,
        signing.SIGNATURE,
        *(file.path for file in manifest.read(folder).files),
    }
    if others := [name for name, _ in trees.walk(folder) if name not in ours]:
        raise LlamakeError(
            f"{folder / others[0]} is no part of that release", "nothing was changed; move it away"
        )
    with tempfile.TemporaryDirectory(prefix=_ASIDE, dir=site) as aside:
        folder.rename(Path(aside, "tree"))


def _warn(release: Manifest, release_dir: Path, version: str, before: Path | None) -> None:
    listed = {file.path for file in release.files}
    found = (path.relative_to(release_dir).as_posix() for path in release_dir.glob("*/*/*/*/*.z[si][tp]"))
    if unlisted := sorted(set(found) - listed):
        log.warning("warning: the manifest does not list %s, so that is not published", words.some(unlisted))
    if before and (lost := [file.path for file in manifest.read(before).binaries if file.path not in listed]):
        log.warning("warning: %s has %s, and this release does not", before, words.some(lost))
    for file in release.binaries:
        for reason in file.smoke.dismissed if file.smoke else ():
            log.warning("warning: a failed smoke test of %s was dismissed: %s", file.path, reason)
    if release.version not in ("", version):
        log.warning('warning: its binaries call themselves "%s", and not "%s"', release.version, version)


def latest(site: Path) -> str:
    """Empty for a new site. llamake writes a plain file there, which names one of the site's releases."""
    path = site / LATEST
    if not os.path.lexists(path):
        return ""
    if path.is_file() and not path.is_symlink() and path.stat().st_size <= _MAX_LATEST:
        named = path.read_text(encoding="utf-8-sig", errors="replace").strip()
        if _VERSION.fullmatch(named) and (site / named / manifest.NAME).is_file():
            return named
    raise LlamakeError(
        f"{path} names no release of this site, so it may be yours, and publishing would replace it",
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


def _add(
    release: Manifest, release_dir: Path, target: Path, serial: int, state: str, key: Path | None
) -> bool:
    """Copy aside, check the copy, and rename. Returns False if another publisher was first."""
    with tempfile.TemporaryDirectory(prefix=_ASIDE, dir=target.parent) as aside, ExitStack() as held:
        # Where the file system has no locks, no other publisher takes the folder for a leftover either.
        with suppress(LlamakeError):
            held.enter_context(files.locked(Path(aside, "lock")))
        tree = Path(aside, "tree")
        for file in release.files:
            _copy(release_dir / file.path, tree / file.path, 0o755 if file.runs else 0o644)
            file.verified(tree)
        # The manifest keeps its bytes, unless verdicts were recorded after it was written.
        _copy(release_dir / manifest.NAME, tree / manifest.NAME, 0o644)
        if manifest.read(tree) != release:
            manifest.write(tree, release)
            with (tree / manifest.NAME).open("rb") as written:
                os.fsync(written.fileno())
        if verdict_files.current_manifest(release_dir) != release:
            raise LlamakeError(
                f"{release_dir} changed while it was published", "let its run end, and try again"
            )
        Statement.of(tree, target.name, serial, state).write(tree, key)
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
