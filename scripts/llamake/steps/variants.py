"""Ask the source's own generator for its table of shader variants."""

from llamake.base import layout
from llamake.base.errors import LlamakeError
from llamake.compiling import cmake, sourcekeys, variables
from llamake.fetch.source import Tree
from llamake.graph.job import Job
from llamake.presets import components
from llamake.shaders import embedding, generator, glslc


def run(job: Job) -> None:
    tree, part = Tree.read(), components.shader_host(job.catalog)
    own = [name for name in tree.files if name.startswith(f"{generator.FOLDER}/") and not _is_shader(name)]
    if not own:
        raise LlamakeError(
            f"the source has no {generator.FOLDER}", "use a newer llama.cpp, or no Vulkan preset"
        )

    def check(missing: list[str]) -> None:
        if missing:
            generator.check_accepted(
                missing, job.config.accept_missing, glslc.version_note(job.tools.path("glslc"))
            )

    def record() -> None:
        with job.scratch() as folder:
            build = cmake.Build(part, job.tools, folder)
            missing = generator.missing_extensions(build.configure(variables.keyed(job, tree)))
            check(missing)
            build.build([generator.TARGET], job.threads)
            sources = (layout.SOURCE / generator.FOLDER).absolute()
            table = generator.record(folder / "Release" / generator.TARGET, sources, folder, missing)
        sourcekeys.check_unchanged(tree.files, own)
        table.write(embedding.TABLE)

    inputs = sourcekeys.outline(tree.files) | sourcekeys.contents(tree.files, own)
    inputs |= {
        "option": variables.keyed(job, tree),
        "tool": {tool: job.tools.identity(tool) for tool in part.tools},
        "llamake": cmake.recipe_files(part),
    }
    job.cached(record, inputs, {"table": embedding.TABLE})
    check(generator.Table.read(embedding.TABLE).missing)


def _is_shader(name: str) -> bool:
    """The generator reads none of these. The feature tests in the folder below do decide the table."""
    return name.endswith((".comp", ".glsl")) and "/" not in name.removeprefix(f"{generator.FOLDER}/")
