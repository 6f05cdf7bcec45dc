"""The CMake variables that config and the source decide."""

from llamake.backends.base import Backend
from llamake.base import layout
from llamake.fetch.source import Tree
from llamake.graph.job import Job
from llamake.matrix.preset import Preset


def keyed(job: Job, tree: Tree) -> dict[str, str]:
    """Those that hold no path of ours, and so enter keys as they are."""
    return {"LLAMA_BUILD_COMMIT": tree.commit} | job.config.cmake_args


def of_additions(job: Job) -> dict[str, str]:
    """Where BoringSSL and the chat page are, if config asks for them."""
    return {f"LLAMAKE_{name.upper()}": str(layout.addition(name).absolute()) for name in job.config.additions}


def of_library(job: Job, backend: Backend, preset: Preset) -> dict[str, str]:
    """Those for a build folder in which the backend's own library is built."""
    return backend.settings(preset, job.tools, job.config.accept_missing)
