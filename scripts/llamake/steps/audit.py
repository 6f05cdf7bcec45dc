"""Audit a preset's binary, and write the verdict if it passes."""

from pathlib import Path

from llamake.audit import paths, rules, verdict
from llamake.audit.findings import Findings
from llamake.base import files, layout
from llamake.graph.job import Job


def run(job: Job, preset_name: str) -> None:
    preset = job.catalog[preset_name]
    binary, output = layout.linked(preset.name), layout.audit_verdict(preset.name)
    output.unlink(missing_ok=True)

    # Outside the stored result, since no key may hold a path.
    findings = Findings()
    tools = [path if path.is_dir() else path.parent for path in job.config.tools.values()]
    paths.check_folders(binary, [Path.cwd(), layout.BUILD, job.config.cache, *tools], findings)
    findings.conclude(str(binary), preset.name)

    promise = rules.promise(preset, job.catalog.lattices[preset.arch], job.config.audit)

    def build() -> None:
        files.write_json(output, verdict.audit(binary, promise, layout.symbols(preset.name)))

    job.cached(build, {"binary": binary, "promise": promise.described()}, {"verdict": output})
