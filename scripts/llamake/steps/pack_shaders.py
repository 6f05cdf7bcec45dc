"""Compress the SPIR-V ahead of the Vulkan binaries, which then find their shared frame in the store."""

from llamake.base import layout
from llamake.graph.job import Job
from llamake.packed import packing
from llamake.shaders import embedding


def run(job: Job) -> None:
    modules, packed = embedding.FILES["modules.bin"], layout.PACKED_SHADERS
    inputs = {"modules": modules, "zstd": packing.VERSION}
    job.cached(lambda: packing.pack(modules, packed, job.store), inputs, {"packed": packed})
