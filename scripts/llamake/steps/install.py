"""CMake's `llama-install` target: pack a binary into a folder."""

from pathlib import Path

from llamake.graph.job import Job
from llamake.packed import packing


def run(job: Job, binary: str, folder: str) -> None:
    program = Path(binary)
    stem = "probe" if program.stem == "probe" else "llama-app"
    packing.pack(program, Path(folder, f"{stem}{program.suffix}.zst"), job.store)
