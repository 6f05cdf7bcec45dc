"""Write one of the files that are generated from the lattice."""

from pathlib import Path

from llamake.base import files, layout
from llamake.base.errors import LlamakeError
from llamake.compiling import toolchain
from llamake.graph.job import Job
from llamake.presets import listings

_OURS = b"# Part of llamake."


def run(job: Job, what: str) -> None:
    if what == "project":
        _write_project()
    else:
        files.write(Path(what), listings.WRITERS[what](job.catalog))


def _write_project() -> None:
    """CMakePresets.json names files beside it, which a working directory other than the checkout lacks."""
    names = [
        Path("CMakeLists.txt"),
        *(Path("toolchains", path.name) for path in layout.TOOLCHAINS.glob("*.cmake")),
    ]
    for name in names:
        if name.exists() and not name.read_bytes().startswith(_OURS):
            raise LlamakeError(
                f"{name.absolute()} is not llamake's, and the presets need that name",
                "run in another folder, or give one with --directory",
            )
    for name in names:
        files.write_if_changed(name, (layout.WORKFLOW / name).read_text())
    files.write(layout.PROJECT, f"set(LLAMAKE_COMMAND {' '.join(map(toolchain.quote, toolchain.COMMAND))})\n")
