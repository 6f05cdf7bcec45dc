"""The smoke tests' steps."""

from llamake.base import files, layout
from llamake.graph.job import Job
from llamake.smoke import level1, level2, summary, verdicts
from llamake.smoke.settings import Lab


def smoke_device(job: Job) -> None:
    """Level 1: the device, without llama.cpp."""
    with job.scratch() as scratch:
        verdict = level1.judge(sorted(layout.KERNELS.glob("*.spv")), _lab(job), scratch, job.make)
    verdicts.keep(layout.DEVICE_VERDICT, verdict, verdicts.label(verdict) or "the device")


def smoke_binary(job: Job, name: str) -> None:
    """Level 2 for one preset."""
    preset = job.catalog[name]
    with job.scratch() as scratch:
        verdict = level2.judge(preset, preset.output, _lab(job), scratch, job.make)
    verdicts.keep(layout.smoke_verdict(preset.name), verdict, preset.name)


def smoke(job: Job) -> None:
    """Gather the verdicts into reports/smoke.json."""
    settings = job.config.smoke
    device, presets = summary.gather(
        [job.catalog[name] for name in job.decided("presets")], job.decided("skipped")
    )
    earlier = summary.remember([device, *presets])
    if settings.baseline:
        earlier = summary.read_baseline(settings.baseline)
    summarised = summary.summarise(device, presets, earlier, settings.slowdown)
    summary.warn_of_slowdowns(summarised)
    files.write_json(layout.SMOKE_REPORT, summarised)


def _lab(job: Job) -> Lab:
    job.ask("run machine")
    return Lab(job.tools, verdicts.SHARED.absolute(), job.threads, job.config.smoke, job.catalog.lattices)
