"""Steps that compile and link."""

from pathlib import Path

from llamake.backends.base import Backend
from llamake.base import files, layout, trees
from llamake.cache.actions import Reads
from llamake.compiling import options
from llamake.compiling.cmake import Build
from llamake.compiling.component import Maker
from llamake.compiling.link import Link
from llamake.fetch.source import Tree
from llamake.graph.job import Job
from llamake.matrix.preset import Preset
from llamake.presets import components
from llamake.presets.components import Component, Kind
from llamake.shaders import embedding
from llamake.tooling import zig


def runtime(job: Job, triple: str, language: str) -> None:
    """Build zig's runtime libraries for one triple."""
    folder = layout.runtime(triple, language)
    action, result = zig.provide_runtime(job.runner, job.tools, triple, language, folder, job.threads)
    files.write_json(layout.runtime_stamp(triple, language), {"key": action.key})
    job.has_made(zig.libraries(folder))
    job.report(action.described, [result])


def component(job: Job, name: str) -> None:
    """Compile one component into a tar file of what the link needs from it."""
    part = components.ByName(job.catalog)[name]
    additions = job.decided("additions") if part.takes_additions else []
    build, known = build_of(job, part, additions, shaders=part.needs_shaders)
    maker = Maker(build, job.runner, job.digests, known, job.threads)
    result = maker.make()
    job.spread(maker.compile_s, maker.durations)
    job.count(**maker.counts)
    job.report(build.configuring.described, [result], note_reads(job, build, result.reads))


def link(job: Job, name: str) -> None:
    """Link a preset's components into its stripped binary, and keep the link map as its symbols."""
    preset, binary, symbols = job.catalog[name], layout.linked(name), layout.symbols(name)
    linking = Link(
        preset,
        components.of(job.catalog.backend(preset), preset),
        job.catalog.lattices,
        job.tools,
        job.digests,
    )
    job.has_read(linking.reads)
    job.make(linking.action, {"binary": binary, "symbols": symbols}, lambda: linking.replay(binary, symbols))


def variables(
    job: Job, backend: Backend, preset: Preset, additions: list[str], *, library: bool, version: bool
) -> dict[str, str]:
    """The CMake variables that config and the source decide. `version` adds the name of the release."""
    if not preset.product.holds_llama:
        return backend.probe_settings()
    ours = {f"LLAMAKE_{name.upper()}": str(layout.addition(name).absolute()) for name in additions}
    ours |= backend.settings(preset, job.tools, job.config) if library else {}
    ours |= Tree.read().naming(job.config.version) if version else {}
    return ours | dict(sorted(job.config.cmake_args.items()))


def build_of(job: Job, part: Component, additions: list[str], *, shaders: bool) -> tuple[Build, list[Path]]:
    """A component's build folder, and every file that its build is given."""
    given = variables(
        job, part.backend, part.preset, additions, library=part.has_backend, version=part.holds_version
    )
    if part.kind is Kind.PROBE:
        return Build(part, job.tools, given, {}), []
    if part.kind in (Kind.CPU, Kind.DEVICE):
        # Choosing batches for the other targets would take longer than the rest of configuring.
        given["LLAMAKE_ONLY_TARGET"] = "ggml-cpu"
    index, named = Tree.read().files, options.named_files(job.config.cmake_args)
    added = [path for name in additions for _, path in trees.walk(layout.addition(name))]
    embedded = list(embedding.FILES.values()) if shaders else []
    if shaders:
        given["LLAMAKE_SHADERS"] = str(embedding.FOLDER.absolute())
    # A link counts with its target, as that too decides what an #include finds.
    names = {name: content if content.startswith("->") else "" for name, content in index.items()}
    inputs = {
        "whole source": files.data_digest(index),
        "names of files": files.data_digest([names, list(map(str, (*added, *named)))]),
        "named file": {str(path): job.digests.of(path) for path in named},
        "addition": {name: job.digests.of(layout.addition_index(name)) for name in additions},
        "shaders": {path.name: job.digests.of(path) for path in embedded},
    }
    known = [
        path.absolute() for path in (*(layout.SOURCE / name for name in index), *added, *embedded, *named)
    ]
    return Build(part, job.tools, given, inputs, inputs["names of files"]), known


def note_reads(job: Job, build: Build, reads: Reads) -> dict[str, object]:
    """Give the receipt the files from outside `build/`. Returns all of them, by their names in a summary."""
    paths, source = (
        {Path(build.places.filled(name)): digest for name, digest in reads.items()},
        layout.SOURCE.absolute(),
    )
    job.has_read(path for path in paths if not path.is_relative_to(layout.BUILD.absolute()))
    return {
        f"source: {path.relative_to(source)}" if path.is_relative_to(source) else str(path): digest
        for path, digest in paths.items()
    }
