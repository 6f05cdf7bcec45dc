"""Build zig's runtime libraries for one triple."""

from llamake.base import files
from llamake.compiling import zig
from llamake.graph.job import Job


def run(job: Job, triple: str, language: str) -> None:
    folder = zig.runtime_folder(triple, language)
    saved_s = zig.provide_runtime(job.tools, triple, language, folder, job.threads)
    inputs = {"zig": job.tools.identity("zig")}
    files.write_json(zig.runtime_stamp(triple, language), inputs)
    job.report(inputs, cached=saved_s is not None, saved_s=saved_s or 0)
