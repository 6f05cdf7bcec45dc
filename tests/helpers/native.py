"""Builds the helpers as the workflow does, and runs programs of other platforms."""

import json
import os
import shutil
import subprocess
from contextlib import chdir

import pytest

from llamake import config, files, layout, zig
from llamake.backends.base import zig_target
from llamake.host import Host
from llamake.job import Job
from llamake.steps import helper
from llamake.tools import Tools

HERE = str(Host.here())
PLATFORMS = [
    f"{arch}-{system}" for system in ("linux", "windows", "freebsd") for arch in ("x86_64", "aarch64")
]
PLATFORMS.append("aarch64-macos")


def platforms(*names):
    """As parameters. Those but this machine's need another of zig's runtimes, which takes minutes once."""
    return [pytest.param(name, marks=[] if name == HERE else [pytest.mark.cross]) for name in names]


def run_step(folder, name, **settings):
    """Run the step in a working directory whose store is its own. Returns its output and its record."""
    settings = {"cache": folder / "cache"} | settings
    run = {"config": config.resolve(settings).model_dump(mode="json"), "tools": {}}
    files.write_json(folder / layout.RUN, run)
    job = Job(f"helper/{name}")
    job.tools = Tools.default()
    arch, system, program = name.split("-")
    with chdir(folder):
        helper.run(job, name)
        job.record()
    record = json.loads((folder / layout.JOURNAL / f"{job.name}.json").read_text())
    return folder / layout.OUTPUT / arch / system / (program + ".exe" * (system == "windows")), record


def build(folder, name, **settings):
    triple = zig_target(*name.split("-")[:2]).triple
    if not (runtime := folder / zig.runtime_folder(triple, "c")).exists():
        zig.provide_runtime(Tools.default(), triple, "c", runtime)
    return run_step(folder, name, helpers="build", **settings)


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def launcher(platform):
    """What to put before a program of that platform."""
    if platform == HERE:
        return []
    if platform == "x86_64-windows" and HERE == "x86_64-linux":
        return [need("wine")]
    return [need(f"qemu-{platform.removesuffix('-linux')}")]


def run(command, given=b"", **variables):
    env = {name: text for name, text in os.environ.items() if name != "FEATCODE_ARCH"} | variables
    return subprocess.run(command, input=given, capture_output=True, env=env, timeout=300)
