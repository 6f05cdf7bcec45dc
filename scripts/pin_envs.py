"""Solve environments of `envs/` and write their pins: `python scripts/pin_envs.py [NAME ...]`."""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError, SolverError

from llamake.base import files
from llamake.fetch.registries import CHANNEL, with_rattler
from llamake.matrix.host import Host
from llamake.tooling import envs

# For each build host: conda's name for it, the system that it may assume, and the tags of its wheels.
HOSTS = {
    Host("x86_64", "linux"): ("linux-64", {"__glibc": "2.28", "__linux": "4.18"}, "manylinux2014_x86_64"),
    Host("aarch64", "linux"): (
        "linux-aarch64",
        {"__glibc": "2.28", "__linux": "4.18"},
        "manylinux2014_aarch64",
    ),
    Host("aarch64", "macos"): ("osx-arm64", {"__osx": "14.0"}, "macosx_14_0_arm64"),
}


def solve_conda(specs: list[str], host: Host) -> dict[str, str]:
    subdir, system, _ = HOSTS[host]
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in (system | {"__unix": "0"}).items()
    ]
    subdirs = [rattler.Subdir(subdir), rattler.Subdir("noarch")]
    records = asyncio.run(rattler.solve([CHANNEL], specs, platforms=subdirs, virtual_packages=virtual))
    return {f"{record.subdir}/{record.file_name}": record.sha256.hex() for record in records if record.sha256}


def hash_from_pypi(requirement: str, *options: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "pip",
            "download",
            "--no-deps",
            "--dest",
            folder,
            *options,
            requirement,
        ]
        subprocess.run(command, check=True, capture_output=True)
        return files.file_digest(next(Path(folder).iterdir()))


def solve(env: envs.Env, host: Host) -> dict[str, str]:
    if env.sdist:
        return {env.sdist: hash_from_pypi(env.sdist, "--no-binary", env.sdist.partition("==")[0])}
    if env.conda:
        return solve_conda(env.conda, host)
    return {
        name: hash_from_pypi(name, "--only-binary=:all:", "--platform", HOSTS[host][2]) for name in env.wheels
    }


def main(names: list[str]) -> None:
    for env in envs.environments():
        if (names and env.name not in names) or not (env.conda or env.wheels or env.sdist):
            continue
        for path, host in {env.pin_file(host): host for host in HOSTS}.items():
            try:
                pins = solve(env, host)
            except (SolverError, GatewayError, subprocess.CalledProcessError):
                print(f"{path.name}: the registry has no such packages; left as it was")
                continue
            files.write(path, "".join(f"{sha256}  {name}\n" for name, sha256 in sorted(pins.items())))
            print(f"{path.name}: {len(pins)} pinned")


if __name__ == "__main__":
    with_rattler(main, sys.argv[1:])
