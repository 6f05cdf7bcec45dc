"""Link a preset's components into its stripped binary, and keep the link map as its symbols."""

from llamake.base import archives, files, layout
from llamake.compiling import toolchain
from llamake.compiling.recipe import Recipe
from llamake.graph.job import Job
from llamake.presets import components

_PRINTS_A_MAP = ("linux", "freebsd")


def run(job: Job, name: str) -> None:
    preset = job.catalog[name]
    backend = job.catalog.backend(preset)
    parts = components.of(backend, preset)
    outputs = {"binary": layout.linked(name), "symbols": layout.symbols(name)}

    def link() -> None:
        with job.scratch() as folder:
            for part in parts:
                archives.unpack(part.archive, folder)
            toolchain.write_programs(folder, backend, preset, job.tools)
            recipe = Recipe.read(folder)
            options = ["-Wl,--print-map"] * (preset.os in _PRINTS_A_MAP)
            recipe.replay(folder, job.tools, f"linking {name}", options, outputs["symbols"])
            with files.aside(outputs["binary"], executable=True) as temporary:
                (folder / recipe.program).rename(temporary)

    tools = {tool: job.tools.identity(tool) for part in parts for tool in part.compiler_tools}
    inputs = {"target": backend.target(preset).name, "tool": tools, "backend": backend.code}
    job.cached(link, inputs | {part.name: part.archive for part in parts}, outputs)
