"""Fetch, verify and patch the source."""

from llamake.base import files
from llamake.fetch import source
from llamake.graph.job import Job


def run(job: Job) -> None:
    config = job.config
    with job.scratch() as scratch:
        at_hand = source.prepare(config.source, config.patches, config.cache, scratch)
    patches = [files.file_digest(patch) for patch in config.patches]
    job.report({"source": str(config.source), "patches": patches}, cached=at_hand)
