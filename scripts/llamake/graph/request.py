"""What a run is asked to do, decided once on the submitting machine.

Snakemake goes by file times, which miss a changed file with an old time. So each kind of outside input is
hashed on every run, and a rule depends on the small file that holds that hash.
"""

import os
from pathlib import Path
from typing import Any

from llamake.base import files, layout, process, trees
from llamake.compiling import toolchain
from llamake.fetch import source
from llamake.graph.config import Config
from llamake.smoke import machine
from llamake.tooling.tools import Tools

FORMAT = 1

_WORKFLOW_PARTS = ("config", "envs", "scripts", "shaders", "toolchains")


def resolve(config: Config, presets: list[str], skipped: dict[str, str]) -> dict[str, Any]:
    """The content of `build/run.json`."""
    plain = config.model_dump(mode="json")
    tools = Tools(config.cache, config.tools)
    identities = {name: tools.identity(name) for name in config.tools}
    matrix = [files.file_digest(config.lattice), files.file_digest(config.backends), _workflow_digest()]
    build = [plain[key] for key in ("cache", "cmake_args", "accept_missing", "tls", "ui")]
    smoke_files = {
        key: files.file_digest(path)
        for key, path in config.smoke
        if isinstance(path, Path) and path.is_file()
    }
    sections = {
        "presets": [toolchain.COMMAND],
        "source": [
            plain["source"],
            source.folder_digest(config.source, config.cache),
            _digests(config.patches),
        ],
        "build": [build, identities, process.passed_environment()],
        "tls": [
            plain["tls"],
            config.tls and source.folder_digest(config.tls, config.cache, source.BORINGSSL),
        ],
        "helpers": [config.helpers, config.mirror],
        "audit": [plain["audit"]],
        "smoke": [plain["smoke"], smoke_files, machine.fingerprint()],
        "selection": [presets, skipped],
    }
    # A build of one's own reads build/run.json, so `presets` must run whenever a build would differ.
    sections["presets"] += [sections["source"], sections["build"]]
    digests = {name: files.data_digest([matrix, content]) for name, content in sections.items()}
    return {
        "format": FORMAT,
        "config": plain,
        "tools": identities,
        "presets": presets,
        "skipped": skipped,
        "request": digests,
    }


def age_stale(digests: dict[str, str]) -> None:
    """Make each outdated file look old, so that it is rewritten even if Snakemake's metadata was lost."""
    for section, digest in digests.items():
        path = layout.REQUEST / section
        if path.exists() and path.read_text().strip() != digest:
            os.utime(path, (1, 1))


def _digests(paths: list[Path]) -> list[str]:
    return [files.file_digest(path) for path in paths]


def _workflow_digest() -> str:
    roots = [layout.PACKAGE, *(layout.WORKFLOW / part for part in _WORKFLOW_PARTS)]

    def skip(path: Path) -> bool:
        return path.name == "__pycache__" or path in (layout.PACKAGE, layout.WORKFLOW)

    found = [[name, trees.describe(path)] for root in roots for name, path in trees.walk(root, skip)]
    return files.data_digest([found, files.file_digest(layout.WORKFLOW / "CMakeLists.txt")])
