"""Build the chat page, once for all presets."""

from llamake.base import archives, files, layout
from llamake.compiling import sourcekeys
from llamake.extras import additions, chatpage
from llamake.fetch.source import Tree
from llamake.graph.job import Job


def run(job: Job) -> None:
    sources = chatpage.sources(Tree.read().files)
    number = job.config.cmake_args.get("LLAMA_BUILD_NUMBER", "0")
    inputs = {"source": sources, "LLAMA_BUILD_NUMBER": number, "node": job.tools.identity("node")}
    with job.scratch() as scratch:
        archive = scratch / "page.tar"

        def build() -> None:
            sourcekeys.check_unchanged(sources, sources)
            # Not of node, so that two hosts which build the same page give it the same version.
            version = files.data_digest([sources, number])
            chatpage.build(layout.SOURCE.absolute(), number, version, job.tools, scratch, archive)

        job.cached(build, inputs | {"preload": chatpage.PRELOAD}, {"page": archive})
        archives.unpack(archive, scratch / "unpacked")
        additions.place("ui", scratch / "unpacked")
