"""What tests of several parts set up: a run's decisions, a git repository, a program of the system's."""

import shutil
import subprocess

import pytest

from llamake.base import files, layout
from llamake.graph import config


def write_run(folder, given, **decided):
    """What the submitting machine leaves in a working directory, so that a step can run without Snakemake."""
    settings = config.resolve(given).model_dump(mode="json")
    files.write_json(folder / layout.RUN, {"config": settings, "tools": {}} | decided)


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, "-C", folder, *words], text=True).strip()


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")
