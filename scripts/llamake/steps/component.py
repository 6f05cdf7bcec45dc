"""Compile one component into a tar file of what the link needs from it."""

from pathlib import Path

from llamake.base import archives, files, layout
from llamake.cache import keys
from llamake.compiling import cmake, recipe, sourcekeys, variables
from llamake.fetch.source import Tree
from llamake.graph.job import Job, cpu_seconds
from llamake.presets import components
from llamake.presets.components import Component, Kind
from llamake.shaders import embedding


def run(job: Job, name: str) -> None:
    part = components.by_name(job.catalog)[name]
    inputs: dict[str, object] = {
        "component": [part.kind.value, part.target.name, part.shard, part.shards],
        "variable": dict(part.variables),
        "tool": {tool: job.tools.identity(tool) for tool in part.tools},
        "llamake": cmake.recipe_files(part) | {"backend": part.backend.code},
    }
    if part.kind is Kind.PROBE:
        job.cached(lambda: _compile(job, part, {}), inputs, {"archive": part.archive})
    else:
        _from_source(job, part, inputs)


def _from_source(job: Job, part: Component, inputs: dict[str, object]) -> None:
    tree = Tree.read()
    inputs |= sourcekeys.outline(tree.files) | {"option": variables.keyed(job, tree)}
    settings: dict[str, str] = {}
    if part.takes_additions:
        inputs |= {name: layout.addition_index(name) for name in job.config.additions}
        settings |= variables.of_additions(job)
    if part.kind is Kind.LIBRARY:
        settings |= variables.of_library(job, part.backend, part.preset)
        inputs["accept_missing"] = job.config.accept_missing
    if part.needs_shaders:
        inputs["shaders"] = {name: files.file_digest(path) for name, path in embedding.FILES.items()}
        settings["LLAMAKE_SHADERS"] = str(embedding.FOLDER.absolute())
    described, outputs = job.describe(run, inputs), {"archive": part.archive}
    for reads in job.store.reads(keys.key(described)):
        if job.restore(described | sourcekeys.contents(tree.files, reads), outputs):
            return
    start = cpu_seconds()
    reads = _compile(job, part, settings | variables.keyed(job, tree))
    sourcekeys.check_unchanged(tree.files, reads)
    job.save(described | sourcekeys.contents(tree.files, reads), outputs, cpu_seconds() - start)
    job.store.note_reads(keys.key(described), reads)


def _compile(job: Job, part: Component, settings: dict[str, str]) -> list[str]:
    """Returns the source files that were read."""
    with job.scratch() as folder:
        build = cmake.Build(part, job.tools, folder)
        build.configure(settings)
        linked = build.inputs(build.program)
        # What exists before anything is built came from configuring, as the stub of a loader does.
        given = [name for name in linked if (folder / name).exists()]
        targets = [name for name in linked if name not in given and part.owns(name)]
        split = {library: build.inputs(library) for library in targets} if part.shards > 1 else {}
        if split:
            targets = [name for objects in split.values() for name in objects][part.shard :: part.shards]
        if targets:
            start = cpu_seconds()
            build.build(targets, job.threads)
            job.spread(cpu_seconds() - start, build.durations())
        job.count(**build.compiled())
        members: dict[str, Path] = {name: folder / name for name in (*given, *targets)}
        if part.kind is not Kind.CPU:
            link = build.command(build.program)
            recipe.Recipe.record(build.program, link, split, folder, job.tools, part.compiler_tools).write(
                folder
            )
            members[recipe.FILE] = folder / recipe.FILE
        archives.pack(members, part.archive)
        return sorted(build.reads(targets))
