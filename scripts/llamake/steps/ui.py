"""Build the chat page, once for all presets."""

from llamake import additions, archives, chatpage, files, layout, sourcekeys
from llamake.job import Job
from llamake.source import Tree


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
