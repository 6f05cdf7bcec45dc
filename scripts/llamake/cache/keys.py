"""Keys: hashes of all that decides a result, and of nothing else."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from llamake.base import files, layout, process

# Modules that cannot change a step's bytes: they report, keep results, or supply values that are keyed.
_NEUTRAL = {"catalog", "config", "documents", "envs", "errors", "job", "keys", "progress", "store", "tools"}
_IMPORT = re.compile(r"^\s*from llamake([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def key(inputs: Mapping[str, object]) -> str:
    """`inputs` is plain data, with hashes in the place of files."""
    return files.data_digest([inputs, process.passed_environment()])


@cache
def code(module: str) -> str:
    """The hash of a llamake module and of those that it imports, however indirectly."""
    found: dict[str, str] = {}
    pending = [module.removeprefix("llamake.")]
    while pending:
        name = pending.pop()
        path = layout.PACKAGE / Path(*name.split(".")).with_suffix(".py")
        if name in found or name in _NEUTRAL or not path.is_file():
            continue
        text = path.read_text(encoding="utf-8")
        found[name] = files.digest(text.encode())
        for package, members in _IMPORT.findall(text):
            names = [package, *(f"{package}.{member}" for member in re.findall(r"\w+", members))]
            pending += (name.removeprefix(".") for name in names if name)
    return files.data_digest(found)
