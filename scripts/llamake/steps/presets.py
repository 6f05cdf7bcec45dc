"""The files that are generated from the lattice, and the steps that `cmake --workflow --preset` calls."""

from pathlib import Path

from llamake.base import files, layout, process
from llamake.base.errors import LlamakeError
from llamake.cache.actions import Action
from llamake.compiling import settings
from llamake.graph import ownership, pipeline
from llamake.graph.job import Job
from llamake.matrix.preset import ANY
from llamake.presets import listings
from llamake.release import manifest
from llamake.steps import binaries, build, inputs
from llamake.tooling.toolchains import Zig


def listing(job: Job, name: str) -> None:
    content = listings.WRITERS[name](job.catalog).encode()
    ownership.claim([Path(name)], content)
    files.write(Path(name), content)


def project(job: Job) -> None:
    """Make the working directory a CMake project."""
    for name in (names := ownership.project_files()):
        files.write_if_changed(name, (layout.WORKFLOW / name).read_text())
    if not Path().samefile(layout.WORKFLOW):
        job.has_made(names)
    files.write(layout.PROJECT, f"set(LLAMAKE_COMMAND {' '.join(map(settings.quote, process.LLAMAKE))})\n")


def configure(job: Job, install_dir: str, folder: str) -> None:
    """Prepare a build folder of one's own, with the config of the last run."""
    preset = job.catalog["-".join(Path(install_dir).parts[-4:])]
    backend, additions = job.catalog.backend(preset).in_one_build(), job.decided("additions")
    library = preset.product.holds_llama
    if preset.config == ANY:
        raise LlamakeError(
            f"{preset.name} is a link of several builds, so it needs the workflow",
            f"run `llamake run {preset.name}`, or give CMake a preset with a feature code",
        )
    pipeline.check_buildable(backend, preset, job.tools.overrides)
    ownership.check([preset.output])
    for name in ("source", *additions) if library else ():
        getattr(inputs, name)(job)
    runtimes = backend.target(preset).runtimes(preset.product.language)
    for triple, language in runtimes + (
        Zig.here().runtimes("cxx") if backend.needs_shaders and library else []
    ):
        if not layout.runtime_stamp(triple, language).exists():
            build.runtime(job, triple, language)
    variables = build.variables(job, backend, preset, additions, library=library, version=True)
    texts = settings.of_build(Path(folder), backend, preset, job.tools, variables, library=library)
    Action("configure", files=texts).prepare()


def install(job: Job, binary: str, folder: str) -> None:
    """CMake's `llama-install` target: pack a binary into the release tree."""
    packed = job.catalog["-".join(Path(folder).parts[-4:])].output
    ownership.check([packed])
    ownership.claim([packed])
    before = packed.exists() and files.file_digest(packed)
    binaries.compress(job, Path(binary), Path(folder, packed.name))
    if before and before != files.file_digest(packed):
        # The tree is no longer the one that they describe.
        for name in (manifest.NAME, manifest.SUMS):
            ownership.check([layout.OUTPUT / name])
            (layout.OUTPUT / name).unlink(missing_ok=True)
