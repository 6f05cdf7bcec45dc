"""Installs pinned packages from PyPI and conda-forge, without conda."""

import asyncio
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from llamake import files, process
from llamake.download import download
from llamake.errors import LlamakeError

CHANNEL = "conda-forge"


def _pip(arguments: list[str | Path], pins: Mapping[str, str], what: str) -> None:
    """pip keeps the user's environment, which names their index, proxy and certificates."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as wanted:
        wanted.writelines(f"{name} --hash=sha256:{sha256}\n" for name, sha256 in pins.items())
        wanted.flush()
        options = ["--quiet", "--no-deps", "--no-cache-dir", "--disable-pip-version-check", "--require-hashes"]
        process.run(
            [sys.executable, "-m", "pip", *arguments, *options, "-r", wanted.name],
            what,
            env=os.environ,
            remedy="check the name, the version, the sha256 and the network",
        )


def install_wheels(pins: Mapping[str, str], prefix: Path) -> None:
    _pip(["install", "--no-compile", "--only-binary=:all:", "--target", prefix], pins, f"installing {', '.join(pins)}")


def download_sdist(requirement: str, sha256: str, target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        name = requirement.partition("==")[0]
        _pip(["download", "--no-binary", name, "--dest", folder], {requirement: sha256}, f"downloading {requirement}")
        (archive,) = Path(folder).iterdir()
        with files.aside(target) as temporary:
            shutil.copyfile(archive, temporary)


def install_conda(pins: Mapping[str, str], prefix: Path) -> None:
    """`pins` is a solved environment, so nothing is solved and no index is read."""
    import rattler
    from rattler.exceptions import InstallerError

    async def install(archives: list[Path], unpacked: Path) -> None:
        records = [await rattler.RepoDataRecord.from_package_archive(archive) for archive in archives]
        await rattler.install(records, prefix, unpacked, execute_link_scripts=False, show_progress=False)

    channel = rattler.Channel(CHANNEL).base_url.rstrip("/")
    # Within the prefix, so that a killed install leaves nothing elsewhere.
    with tempfile.TemporaryDirectory(dir=prefix) as name:
        folder = Path(name)
        for package, sha256 in pins.items():
            download(f"{channel}/{package}", folder / package, sha256)
        try:
            asyncio.run(install([folder / package for package in pins], folder / "unpacked"))
        except InstallerError as error:
            raise LlamakeError(f"cannot install into {prefix}: {error}", "check the free space there") from None
