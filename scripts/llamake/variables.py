"""The CMake variables that config and the source decide."""

from llamake.backends.base import Backend
from llamake.job import Job
from llamake.preset import Preset
from llamake.source import Tree


def keyed(job: Job, tree: Tree) -> dict[str, str]:
    """Those that hold no path of ours, and so enter keys as they are."""
    return {"LLAMA_BUILD_COMMIT": tree.commit} | job.config.cmake_args


def complete(job: Job, tree: Tree, backend: Backend, preset: Preset) -> dict[str, str]:
    return backend.settings(preset, job.tools, job.config.accept_missing) | keyed(job, tree)
