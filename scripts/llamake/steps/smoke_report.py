"""Gathers the verdicts into reports/smoke.json."""

from llamake.base import files, layout
from llamake.graph.job import Job
from llamake.smoke import summary


def run(job: Job) -> None:
    settings = job.config.smoke
    device, presets = summary.gather([job.catalog[name] for name in job.run["presets"]], job.run["skipped"])
    earlier = summary.remember([device, *presets])
    if settings.baseline:
        earlier = summary.read_baseline(settings.baseline)
    summarised = summary.summarise(device, presets, earlier, settings.slowdown)
    summary.warn_of_slowdowns(summarised)
    files.write_json(layout.SMOKE_REPORT, summarised)
