"""`helpers: build`: our own featcode and unzstd, compiled with zig."""

import re
from collections.abc import Mapping
from pathlib import Path

from llamake.backends.base import zig_target
from llamake.base import files, layout, process
from llamake.base.errors import LlamakeError
from llamake.compiling import zig
from llamake.graph.job import Job
from llamake.helpers import tables
from llamake.matrix.artefacts import Artefact
from llamake.tooling.tools import Tools

SOURCES = layout.WORKFLOW / "scripts" / "helpers"

# The single-file library marks each file that went into it. These are most of its compile time.
_COMPRESSOR = re.compile(
    rb"^/\*{4} start inlining ((?:compress|dictBuilder)/\w+\.c) .*?^/\*{4} ended inlining \1 \*{4}/",
    re.MULTILINE | re.DOTALL,
)


def build(job: Job, artefact: Artefact) -> None:
    """Write the artefact, from the store if it can. zig's runtime for its triple must be in place."""
    triple = zig_target(artefact.arch, artefact.os).triple
    texts = sources(artefact.program, job.config.lattice, job.tools)

    def compile_it() -> None:
        with job.scratch() as scratch:
            compile_program(
                texts, triple, job.tools, zig.runtime_folder(triple, "c"), scratch, artefact.output
            )

    inputs = {
        "file": artefact.output.name,
        "triple": triple,
        "zig": job.tools.identity("zig"),
        "sources": {name: files.digest(text) for name, text in texts.items()},
    }
    job.cached(compile_it, inputs, {"program": artefact.output})


def sources(program: str, lattice_file: Path, tools: Tools) -> dict[str, bytes]:
    """The text of each file that a helper is compiled from."""
    if program == "featcode":
        return _ours("featcode.c", "detect.h", "feature.h") | {
            "lattice.h": tables.header(lattice_file).encode()
        }
    return _ours("unzstd.c") | _decompressor(tools.path("zstd_source"))


def _ours(*names: str) -> dict[str, bytes]:
    return {name: (SOURCES / name).read_bytes() for name in (*names, "streams.h")}


def _decompressor(folder: Path) -> dict[str, bytes]:
    names = ("zstd.c", "zstd.h", "zstd_errors.h")
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise LlamakeError(
            f"zstd_source is {folder}, which has no {missing[0]}",
            f"give a folder with zstd's single-file library: {', '.join(names)}",
        )
    texts = {name: (folder / name).read_bytes() for name in names}
    return texts | {"zstd.c": _COMPRESSOR.sub(b"", texts["zstd.c"])}


def compile_program(
    texts: Mapping[str, bytes], triple: str, tools: Tools, runtime: Path, scratch: Path, target: Path
) -> None:
    """Every name that the compiler sees is relative, so no path reaches the program."""
    for name, text in texts.items():
        (scratch / name).write_bytes(text)
    units = sorted(name for name in texts if name.endswith(".c"))
    process.run(
        [*zig.command(tools, triple), "-I.", *units, "-o", target.name],
        f"compiling {target.name} for {triple}",
        cwd=scratch,
        env=zig.environment(runtime, scratch),
    )
    files.write(target, (scratch / target.name).read_bytes(), executable=True)
