"""Compress one audited binary into the release tree."""

from llamake.base import layout
from llamake.graph.job import Job
from llamake.packed import packing


def run(job: Job, name: str) -> None:
    binary, output = layout.linked(name), job.catalog[name].output
    inputs = {"binary": binary, "zstd": packing.VERSION}
    job.cached(lambda: packing.pack(binary, output, job.store, job.threads), inputs, {"packed": output})
