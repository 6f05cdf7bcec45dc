"""Steps that take a linked binary into the release tree."""

from pathlib import Path

from llamake.base import files, layout
from llamake.cache import actions
from llamake.cache.actions import Action
from llamake.graph.job import Job
from llamake.packed import packing


def audit_binary(job: Job, name: str) -> None:
    """Audit a preset's binary, and write the verdict if it passes."""
    from llamake.audit import paths, rules, verdict
    from llamake.audit.findings import Findings

    preset = job.catalog[name]
    binary, output = layout.linked(preset.name), layout.audit_verdict(preset.name)
    output.unlink(missing_ok=True)

    # Outside the stored result, since no key may hold a path.
    findings = Findings()
    tools = [path if path.is_dir() else path.parent for path in job.tools.overrides.values()]
    paths.check_folders(binary, [Path.cwd(), layout.BUILD, job.config.cache, *tools], findings)
    findings.conclude(str(binary), preset.name)

    promise = rules.promise(preset, job.catalog.lattices[preset.arch], job.config.audit)
    inputs = {"binary": job.digests.of(binary), "promise": promise.described(), "code": actions.own_code()}
    job.make(
        Action("audit", inputs=inputs),
        {"verdict": output},
        lambda: files.write_json(output, verdict.audit(binary, promise, layout.symbols(preset.name))),
    )


def pack(job: Job, name: str) -> None:
    """Compress one audited binary into the release tree."""
    compress(job, layout.linked(name), job.catalog[name].output)


def compress(job: Job, plain: Path, packed: Path) -> None:
    inputs = {plain.name: job.digests.of(plain)}
    with job.scratch() as scratch:
        job.report(inputs, packing.pack(plain, packed, job.runner, scratch, job.threads))
