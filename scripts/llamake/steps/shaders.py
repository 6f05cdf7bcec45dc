"""Compile a table of variants: `ggml`, the source's, or `smoke`, our own kernels."""

from pathlib import Path

from llamake.base import files, layout
from llamake.graph.job import Job, cpu_seconds
from llamake.shaders import embedding, generator, glslc, table


def run(job: Job, which: str) -> None:
    if which == "ggml":
        recorded = generator.Table.read(embedding.TABLE)
        embedding.write(recorded, _compile(job, recorded.variants, layout.SOURCE / generator.FOLDER))
    else:
        for name, data in _compile(job, table.load(layout.KERNEL_TABLE), layout.KERNEL_TABLE.parent).items():
            files.write(layout.KERNELS / f"{name}.spv", data)


def _compile(job: Job, variants: list[table.Variant], sources: Path) -> dict[str, bytes]:
    start = cpu_seconds()
    modules = glslc.compile_modules(variants, sources, job.tools, job.threads)
    job.spread(cpu_seconds() - start, [module.cost_s for module in modules if not module.cached])
    reused = [module for module in modules if module.cached]
    inputs = {
        "glslc": job.tools.identity("glslc"),
        "variants": files.data_digest([[str(variant), variant.options] for variant in variants]),
        "source": {
            name: content
            for source in {variant.source for variant in variants}
            for name, content in glslc.included(sources, source).items()
        },
    }
    job.report(inputs, cached=len(reused) == len(modules), saved_s=sum(module.cost_s for module in reused))
    job.count(compiled=len(modules) - len(reused), reused=len(reused))
    return {module.variant.name: module.data for module in modules}
