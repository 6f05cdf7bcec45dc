"""Changes a site: release trees as `{version}/...`, the stable installers, and a file `latest`."""

import json
import logging
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from llamake.base import files, trees, words
from llamake.base.errors import LlamakeError
from llamake.publish import (
    addresses,
    deltas,
    package_index,
    signing,
    site_keys,
    stable_installers,
    versions,
    withdrawn,
)
from llamake.publish.signing import Statement
from llamake.publish.storage import Storage, Upload
from llamake.publish.versions import LATEST, Versions
from llamake.release import manifest, verdict_files
from llamake.release.manifest import Manifest

log = logging.getLogger(__name__)

DELTA_VERSIONS = 3


@dataclass(frozen=True)
class _Options:
    key: Path | None
    stage: bool
    change_key: bool
    delta_versions: int
    packages: Path | None = None
    is_promotion: bool = False


def publish(
    release_dir: Path,
    address: str | Path,
    version: str,
    key: Path | None = None,
    *,
    stage: bool = False,
    change_key: bool = False,
    delta_versions: int = DELTA_VERSIONS,
    packages: Path | None = None,
) -> None:
    """Add a release to a site if it is not there yet, and point `latest` at it unless it is staged.

    It gets deltas from the last `delta_versions` versions that were released, and its wheels from the
    folder `packages`.
    """
    try:
        versions.version_name(version)
    except ValueError as error:
        raise LlamakeError(*str(error).rsplit("\n", 1)) from None
    with addresses.for_writing(address) as site:
        _publish(release_dir, site, version, _Options(key, stage, change_key, delta_versions, packages))


def promote(
    address: str | Path,
    version: str,
    key: Path | None,
    check: Callable[[Manifest], None],
    *,
    change_key: bool,
) -> None:
    """Point `latest` at a version that the site has. `check` may refuse that version by its manifest."""
    with addresses.for_writing(address) as site:
        versions.check_held(site, version, versions.of(site))
        check(release := versions.manifest_of(site, version))
        options = _Options(key, False, change_key, 0, is_promotion=True)
        _publish(versions.fetch(site, version, release), site, version, options)


def withdraw(address: str | Path, version: str) -> None:
    with addresses.for_writing(address) as site:
        versions.check_held(site, version, versions.of(site))
        with site.turn():
            versions.check_held(site, version, known := versions.of(site))
            if version == versions.latest(site):
                raise LlamakeError(f"{version} is the latest version of {site}", "promote another one first")
            withdrawn.check_holds_only_its_release(site, version, deltas.OWN_FILE, package_index.OWN_FILE)
            withdrawn.record(site, version, known[version])
            package_index.update(site, versions.latest(site), without=version)
            site.remove_version(version)


def _publish(release_dir: Path, site: Storage, version: str, options: _Options) -> None:
    release = verdict_files.current_manifest(release_dir)
    if manifest.NAME in site.entries():
        raise LlamakeError(f"{site} is a release tree, not a site", "give the site a folder of its own")
    for file in release.files:
        file.verified(release_dir)
    verdict_files.check_none_failed(release_dir, release)
    manifest_bytes, key, stage = _manifest_to_publish(release, release_dir), options.key, options.stage
    wheels = package_index.wheels_for(release_dir, release, options.packages)
    # What is new stays in `prepared`, outside the site, until every check has passed.
    with site.turn(), tempfile.TemporaryDirectory(prefix="llamake-publish-") as name:
        current, known, prepared = versions.latest(site), versions.of(site), Path(name)
        _check_name_is_free(site, version, files.digest(manifest_bytes))
        if is_there := version in site.entries():
            _check_same(site, version, release, manifest_bytes)
        if not (stage or options.is_promotion):
            _check_undoes_no_rollback(site, version, current, known)
        if not key:
            site_keys.check_is_unsigned(site, current, known)
        origin = _version_at(release_dir, site, known)
        # The site's own deltas get no new signature unless they had one before, which is checked below.
        if is_there and (origin == version or not key):
            delta_list = before.deltas if (before := known.get(version)) else ""
        else:
            earlier = _last_released(known, version, options.delta_versions)
            delta_list = deltas.write(release_dir, release, site, earlier, prepared)
        package_index.prepare(wheels, site, version, prepared)
        scripts = {} if stage else stable_installers.contents(site, current, known)
        statement = Statement(
            version,
            # The serial is at least the time, so it also grows on a site that is made anew for each release.
            max([int(time.time()), *(each.serial + 1 for each in known.values() if each)]),
            signing.STAGED if stage else signing.RELEASED,
            files.digest(manifest_bytes),
            _sums_digest(release),
            delta_list,
            {name: files.digest(content) for name, content in scripts.items()},
        )
        statement.write(prepared, key)
        if signer := site_keys.Signer.of(prepared, key) if key else None:
            site_keys.check_same_key(site, current, known, signer, change_key=options.change_key)
            if origin:
                site_keys.check_signed_before(site, origin, statement, signer)
        _warn(release, release_dir, version, site, "" if stage else current)
        if not is_there:
            files.write(prepared / manifest.NAME, manifest_bytes)
            _add(site, version, release, release_dir, prepared)
        elif stage and _has_statement(site, statement, signer):
            log.info("%s/%s already holds this release", site, version)
            package_index.add_prepared(site, version, prepared)
        elif stage and version == current:
            raise LlamakeError(
                f"{version} is the latest version of {site}, so it cannot be staged",
                "nothing was changed; leave out --stage",
            )
        else:
            _replace_statement(site, version, prepared)
        for script, content in scripts.items():
            site.write(script, content)
        package_index.update(site, current if stage else version)
        if not stage:
            # No newline follows, since llama-install.sh's installers would take it for part of the name.
            site.write(LATEST, version)


def _manifest_to_publish(release: Manifest, release_dir: Path) -> bytes:
    """The manifest's bytes. They are the file's own, unless verdicts were recorded after it was written."""
    own = (release_dir / manifest.NAME).read_bytes()
    with suppress(ValueError):
        if Manifest.model_validate(json.loads(own)) == release:
            return own
    return manifest.content(release)


def _sums_digest(release: Manifest) -> str:
    for file in release.files:
        if file.path == manifest.SUMS:
            return file.sha256
    raise LlamakeError(f"{manifest.NAME} does not list {manifest.SUMS}", "make or copy the release again")


def _version_at(folder: Path, site: Storage, known: Versions) -> str:
    """The name of the site's version that this folder is. Empty for a tree of the user's own."""
    held = (name for name in known if (site.root / name).exists())
    return next((name for name in held if (site.root / name).samefile(folder)), "")


def _last_released(known: Versions, version: str, count: int) -> list[str]:
    """The versions that most users have: the last ones that `latest` named, apart from this one."""
    released = [name for name, each in known.items() if not (each and each.state == signing.STAGED)]
    return [name for name in reversed(released) if name != version][:count]


def _check_name_is_free(site: Storage, version: str, manifest_digest: str) -> None:
    # Some hosts and file systems treat names that differ only in case as the same name.
    twins = (name for name in site.entries() if name.lower() == version.lower())
    if twin := next((name for name in twins if name != version), None):
        raise LlamakeError(
            f'{site} has "{twin}", which differs from "{version}" in case alone', "use another"
        )
    withdrawn.check(site, version, manifest_digest)


def _check_undoes_no_rollback(site: Storage, version: str, current: str, known: Versions) -> None:
    """A nightly job publishes the same release until its source moves, also after a person has removed it."""
    if version not in known and withdrawn.includes(site, version):
        raise LlamakeError(
            f"{version} was withdrawn from {site}",
            "nothing was changed; to bring it back, publish it with --stage, and then --promote it",
        )
    # A publisher that was killed before it wrote `latest` leaves the highest serial, and may try again.
    own, latest = known.get(version), known.get(current)
    if own and latest and own.state == signing.RELEASED and own.serial < latest.serial:
        raise LlamakeError(
            f"{version} was released before, and {current} has since become the latest version of {site}",
            f"nothing was changed; to make it the latest again, give --promote {version} and no release",
        )


def _check_same(site: Storage, version: str, release: Manifest, manifest_bytes: bytes) -> None:
    remedy = "a published version never changes; give another --version"
    path = site.local(f"{version}/{manifest.NAME}")
    if not path.is_file() or files.file_digest(path) != files.digest(manifest_bytes):
        raise LlamakeError(f"{site}/{version} exists, and is not this release", remedy)
    try:
        published = versions.fetch(site, version, release)
        for file in release.files:
            file.verified(published)
    except LlamakeError as error:
        raise LlamakeError(f"the published copy is damaged: {error.cause}", remedy) from None


def _has_statement(site: Storage, wanted: Statement, signer: site_keys.Signer | None) -> bool:
    """Whether a published version has a statement of these files already, whatever else that says."""
    with suppress(LlamakeError):
        published = site.tree(wanted.version, signing.NAME, signing.SIGNATURE)
        found = signer.read_signed(published) if signer else Statement.read(published)
        # llamake 0.1.0 wrote no statement.
        return found is None or found == replace(
            found, version=wanted.version, manifest=wanted.manifest, sums=wanted.sums
        )
    return False


def _warn(release: Manifest, release_dir: Path, version: str, site: Storage, before: str) -> None:
    listed = {file.path for file in release.files}
    found = (path.relative_to(release_dir).as_posix() for path in release_dir.glob("*/*/*/*/*.z[si][tp]"))
    if unlisted := sorted(set(found) - listed):
        log.warning("warning: the manifest does not list %s, so that is not published", words.some(unlisted))
    # A damaged latest version must not stop its replacement.
    with suppress(LlamakeError):
        earlier = versions.manifest_of(site, before).binaries if before else []
        if lost := [file.path for file in earlier if file.path not in listed]:
            log.warning("warning: %s/%s has %s, and this release does not", site, before, words.some(lost))
    if untested := [
        file.path for file in release.binaries if not file.smoke or file.smoke.status != "passed"
    ]:
        log.warning("warning: no smoke test has passed for these binaries:\n  %s", "\n  ".join(untested))
    for file in release.binaries:
        for reason in file.smoke.dismissed if file.smoke else ():
            log.warning("warning: a failed smoke test of %s was dismissed: %s", file.path, reason)
    if release.version not in ("", version):
        log.warning('warning: its binaries call themselves "%s", and not "%s"', release.version, version)


def _add(site: Storage, version: str, release: Manifest, release_dir: Path, prepared: Path) -> None:
    """Add the release's files, and those that `prepared` holds: its manifest, statement and deltas."""

    def check_unchanged() -> None:
        if verdict_files.current_manifest(release_dir) != release:
            raise LlamakeError(
                f"{release_dir} changed while it was published", "let its run end, and try again"
            )

    uploads = [
        Upload(each.path, release_dir / each.path, each.sha256, each.is_executable) for each in release.files
    ]
    uploads += [Upload.of(name, path) for name, path in trees.walk(prepared)]
    site.add_version(version, uploads, check_unchanged)


def _replace_statement(site: Storage, version: str, prepared: Path) -> None:
    """Write any new deltas first, then their list, and last the statement that has the list's hash."""
    last = (deltas.NAME, signing.SIGNATURE, signing.NAME)
    names = dict(trees.walk(prepared))
    for name in [*(name for name in names if name not in last), *(name for name in last if name in names)]:
        site.write(f"{version}/{name}", names[name].read_bytes())
