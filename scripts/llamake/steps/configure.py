"""Prepare a build folder for `cmake --preset`, with the config of the last run."""

import importlib
from pathlib import Path

from llamake.compiling import toolchain, variables, zig
from llamake.fetch import source
from llamake.graph import pipeline
from llamake.graph.job import Job


def run(job: Job, install_dir: str, build: str) -> None:
    preset = job.catalog["-".join(Path(install_dir).parts[-4:])]
    backend = job.catalog.backend(preset)
    pipeline.check_buildable(job.catalog, preset, job.config)
    settings = {}
    if not preset.is_probe:
        with job.scratch() as scratch:
            source.prepare(job.config.source, job.config.patches, job.config.cache, scratch)
        for name in job.config.additions:
            importlib.import_module(f"llamake.steps.{name}").run(job)
        settings = variables.of_additions(job) | variables.of_library(job, backend, preset)
        settings |= variables.keyed(job, source.Tree.read())
    runtimes = {(backend.target(preset).triple, toolchain.language(preset))}
    if backend.needs_shaders and not preset.is_probe:
        runtimes.add((toolchain.host_target().triple, "cxx"))
    for triple, language in runtimes:
        if triple and not zig.runtime_folder(triple, language).exists():
            zig.provide_runtime(job.tools, triple, language, zig.runtime_folder(triple, language))
    toolchain.write_settings(Path(build), backend, preset, job.tools, settings, library=not preset.is_probe)
