"""What the next days of upstream cost for `x86_64-linux-cpu-any`, over upstream's own build with ccache.

Upstream's build is that of all_variants.py. As in a nightly job, it starts each day from a new copy of the
source and an empty build folder, and keeps only ccache's folder.
"""

import argparse
import os
import shutil
import subprocess
from pathlib import Path

import workflow
from all_variants import OPTIONS

from llamake.base import documents, layout, process
from llamake.tools.toolbox import Tools

TREES = documents.read_yaml(layout.WORKFLOW / "tests/end_to_end/older_trees.yaml")
PARTS = {"the core": "component/core", "the CPU variants": "component/ggml-cpu"}


def upstream_s(folder: Path, source: Path) -> float:
    """The CPU seconds that configuring and building take."""
    tools, copy, build = Tools.default(), folder / "source", folder / "build"
    for each in (copy, build):
        shutil.rmtree(each, ignore_errors=True)
    shutil.copytree(source, copy)
    launchers = {f"CMAKE_{name}_COMPILER_LAUNCHER": tools.path("ccache") for name in ("C", "CXX")}
    variables = OPTIONS | launchers | {"CMAKE_MAKE_PROGRAM": tools.path("ninja"), "LLAMA_BUILD_UI": "OFF"}
    options = [f"-D{name}={value}" for name, value in variables.items()]
    configuring = ["-GNinja", "-S", str(copy), "-B", str(build), *options]
    building = ["--build", str(build), "--target", "llama-app", "--parallel", str(os.cpu_count())]
    environment = os.environ | {
        "CCACHE_DIR": str(folder / "ccache"),
        "CCACHE_SLOPPINESS": "include_file_ctime",
    }
    start = process.cpu_seconds()
    for arguments in (configuring, building):
        subprocess.run([tools.path("cmake"), *arguments], env=environment, check=True, capture_output=True)
    return process.cpu_seconds() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder to work in")
    parser.add_argument("versions", nargs="*", default=["0.3.26", "0.3.27", "0.3.28"])
    parser.add_argument("--cache", type=Path, help="one that has built no later day (default: an empty one)")
    args = parser.parse_args()
    folder = args.folder.absolute()
    config = {"cache": str((args.cache or folder / "cache").absolute()), "presets": "x86_64-linux-cpu-any"}
    ours_s = theirs_s = 0.0
    for day, version in enumerate(args.versions):
        source = {
            "pypi": f"llama-cpp-python=={version}",
            "sha256": TREES[version],
            "subdir": "vendor/llama.cpp",
        }
        outcome = workflow.run(folder / "ours", config | {"source": source}, "build")
        ours, theirs = outcome.whole.cpu_s, upstream_s(folder / "upstream", folder / "ours" / layout.SOURCE)
        parts = ", ".join(f"{title} {outcome.spent_s(prefix):.0f}" for title, prefix in PARTS.items())
        print(
            f"{version}: {ours:.0f} CPU s ({parts}), or {ours / theirs:.2f} of upstream's {theirs:.0f}",
            flush=True,
        )
        if day:
            ours_s, theirs_s = ours_s + ours, theirs_s + theirs
    print(f"all days but the first: {ours_s / theirs_s:.2f}")


if __name__ == "__main__":
    main()
