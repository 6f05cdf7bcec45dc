"""Installs pinned packages from PyPI and conda-forge, without conda."""

import asyncio
import multiprocessing
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from llamake.base import files, process
from llamake.base.errors import LlamakeError
from llamake.fetch.download import download

CHANNEL = "conda-forge"


def _pip(arguments: list[str | Path], pins: Mapping[str, str], what: str) -> None:
    """pip keeps the user's environment, which names their index, proxy and certificates."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as wanted:
        wanted.writelines(f"{name} --hash=sha256:{sha256}\n" for name, sha256 in pins.items())
        wanted.flush()
        options = [
            "--quiet",
            "--no-deps",
            "--no-cache-dir",
            "--disable-pip-version-check",
            "--require-hashes",
        ]
        process.run(
            [sys.executable, "-m", "pip", *arguments, *options, "-r", wanted.name],
            what,
            env=os.environ,
            remedy="check the name, the version, the sha256 and the network",
        )


def install_wheels(pins: Mapping[str, str], prefix: Path) -> None:
    _pip(
        ["install", "--no-compile", "--only-binary=:all:", "--target", prefix],
        pins,
        f"installing {', '.join(pins)}",
    )


def download_sdist(requirement: str, sha256: str, target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        name = requirement.partition("==")[0]
        _pip(
            ["download", "--no-binary", name, "--dest", folder],
            {requirement: sha256},
            f"downloading {requirement}",
        )
        (archive,) = Path(folder).iterdir()
        with files.aside(target) as temporary:
            shutil.copyfile(archive, temporary)


def install_conda(pins: Mapping[str, str], prefix: Path) -> None:
    """`pins` is a solved environment, so nothing is solved and no index is read."""
    from rattler import Channel

    channel = Channel(CHANNEL).base_url.rstrip("/")
    # Within the prefix, so that a killed install leaves nothing elsewhere.
    with tempfile.TemporaryDirectory(dir=prefix) as name:
        folder = Path(name)
        for package, sha256 in pins.items():
            download(f"{channel}/{package}", folder / package, sha256)
        with_rattler(_link_packages, [folder / package for package in pins], prefix, folder / "unpacked")


def with_rattler(function: Callable[..., None], *arguments: object) -> None:
    """Call it in a process of its own, because rattler's threads can crash an interpreter that is exiting."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(function, *arguments).result()


def _link_packages(archives: list[Path], prefix: Path, unpacked: Path) -> None:
    import rattler
    from rattler.exceptions import InstallerError

    async def install() -> None:
        records = [await rattler.RepoDataRecord.from_package_archive(archive) for archive in archives]
        await rattler.install(records, prefix, unpacked, execute_link_scripts=False, show_progress=False)

    try:
        asyncio.run(install())
    except InstallerError as error:
        raise LlamakeError(f"cannot install into {prefix}: {error}", "check the free space there") from None
