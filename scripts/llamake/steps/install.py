"""CMake's `llama-install` target: pack a binary into a folder."""

from pathlib import Path

from llamake import packing
from llamake.job import Job


def run(job: Job, binary: str, folder: str) -> None:
    program = Path(binary)
    stem = "probe" if program.stem == "probe" else "llama-app"
    packing.pack(program, Path(folder, f"{stem}{program.suffix}.zst"), job.store)
