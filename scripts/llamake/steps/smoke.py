"""Level 2 for one preset."""

from llamake.base import layout
from llamake.graph.job import Job
from llamake.smoke import level2, verdicts
from llamake.smoke.runner import Lab


def run(job: Job, preset_name: str) -> None:
    preset = job.catalog[preset_name]
    lab = Lab(job.config.smoke, job.catalog.lattices, job.tools, verdicts.SHARED.absolute(), job.threads)
    with job.scratch() as scratch:
        verdict = level2.judge(preset, preset.output, lab, scratch, job.cached)
    verdicts.keep(layout.smoke_verdict(preset.name), verdict, preset.name)
