"""Level 1: the device, without llama.cpp."""

from llamake.base import layout
from llamake.graph.job import Job
from llamake.smoke import level1, verdicts
from llamake.smoke.runner import Lab


def run(job: Job) -> None:
    modules = sorted(layout.KERNELS.glob("*.spv"))
    lab = Lab(job.config.smoke, job.catalog.lattices, job.tools, verdicts.SHARED.absolute(), job.threads)
    with job.scratch() as scratch:
        verdict = level1.judge(modules, lab, scratch, job.cached)
    verdicts.keep(layout.DEVICE_VERDICT, verdict, verdicts.label(verdict) or "the device")
