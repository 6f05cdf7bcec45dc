"""The workflow beside one whole-program CMake build for each preset, plain and with ccache.

The workflow builds, audits and packs every selected preset from an empty store. Each baseline builds a sample
of two presets of each group with the same compiler, and is scaled to the rest: the first as it was measured,
and every other one at the cost of the second. It is not charged for zig's runtime, an audit or packing.
"""

import argparse
import itertools
import os
import subprocess
from pathlib import Path

import workflow
from measure import measure

from llamake import documents
from llamake.catalog import Catalog
from llamake.preset import Preset
from llamake.tools import Tools


def whole_program(folder: Path, preset: Preset, tools: Tools, ccache: Path | None) -> float:
    """The CPU seconds of one build."""
    build = folder / "build" / f"{'ccache' if ccache else 'plain'}-{preset.name}"
    launchers = [
        f"-DCMAKE_{name}_COMPILER_LAUNCHER={tools.path('ccache')}" for name in ("C", "CXX") if ccache
    ]
    environment = os.environ | {
        "CCACHE_DIR": str(ccache),
        "CCACHE_BASEDIR": str(folder),
        "CCACHE_COMPILERCHECK": "none",
    }
    commands: list[list[str | Path]] = [
        ["--preset", preset.name, "-B", build, "-DLLAMA_INSTALL_WHOLE_PROGRAM=ON", *launchers],
        ["--build", build, "--target", "llama-app"],
    ]
    return sum(
        measure([tools.path("cmake"), *words], cwd=folder, env=environment, stdout=subprocess.DEVNULL).cpu_s
        for words in commands
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder to work in")
    parser.add_argument("presets", nargs="+", help="globs, such as 'x86_64-linux-cpu-*'")
    parser.add_argument("--configfile", type=Path, help="further config, such as another source")
    args = parser.parse_args()
    folder = args.folder.absolute()
    (folder / "cache").mkdir(parents=True)
    tools = Tools.default()
    tools.path("cmake")
    (folder / "cache" / tools.folder.name).symlink_to(tools.folder)
    presets = [preset for preset in Catalog.load().select(args.presets) if not preset.is_probe]
    config = documents.read_yaml(args.configfile) if args.configfile else {}
    config |= {"cache": str(folder / "cache"), "presets": [preset.name for preset in presets]}

    ours = workflow.run(folder, config, "presets", "build").whole
    print(f"llamake, {len(presets)} presets: {ours}")
    for label, cached in (("plain", False), ("with ccache", True)):
        total = 0.0
        for name, members in itertools.groupby(presets, lambda preset: preset.group):
            group = list(members)
            ccache = folder / f"ccache-{name}" if cached else None
            sample = [
                whole_program(folder, preset, tools, ccache)
                for preset in group[:: max(len(group) // 2, 1)][:2]
            ]
            total += sample[0] + sample[-1] * (len(group) - 1)
        print(f"{label}, scaled from a sample: CPU {total:.0f} s, {total / ours.cpu_s:.1f} times llamake's")


if __name__ == "__main__":
    main()
