"""The workflow beside one whole-program CMake build for each preset, plain and with ccache.

The workflow builds, audits and packs every selected preset from an empty store. The baselines use the same
compiler, and are scaled from a sample of each backend: one plain build stands for every preset; with ccache,
a first build stands for the first of each group, and a second one for all the others. They are not charged
for zig's runtime, an audit or packing.

After an interruption, give the same command again. Stored steps then count with what they cost when made.
"""

import argparse
import os
import shutil
import subprocess
from pathlib import Path

import workflow
from measure import measure

from llamake import documents, layout
from llamake.catalog import Catalog
from llamake.host import Host
from llamake.preset import Preset
from llamake.tools import Tools


def whole_program(folder: Path, preset: Preset, tools: Tools, ccache: Path | None) -> float:
    """The CPU seconds of one build. All have the same build folder, so that ccache can hit."""
    build = folder / layout.BUILD / "baseline"
    launchers = [
        f"-DCMAKE_{name}_COMPILER_LAUNCHER={tools.path('ccache')}" for name in ("C", "CXX") if ccache
    ]
    environment = os.environ | {"CCACHE_DIR": str(ccache), "CCACHE_COMPILERCHECK": "none"}
    commands: list[list[str | Path]] = [
        ["--preset", preset.name, "-B", build, "-DLLAMA_INSTALL_WHOLE_PROGRAM=ON", *launchers],
        ["--build", build, "--target", "llama-app"],
    ]
    cpu_s = sum(
        measure([tools.path("cmake"), *words], cwd=folder, env=environment, stdout=subprocess.DEVNULL).cpu_s
        for words in commands
    )
    kept = build.rename(build.with_name(f"{'ccache' if ccache else 'plain'}-{preset.name}"))
    print(f"  {kept}: CPU {cpu_s:.0f} s")
    return cpu_s


def baselines(folder: Path, presets: list[Preset], tools: Tools) -> dict[str, float]:
    """For the presets of one backend. The sample begins with this machine's, which it can run."""
    own = {preset.name for preset in Catalog.load().select(["host"])}
    first = max(presets, key=lambda preset: (preset.name in own, preset.name.startswith(str(Host.here()))))
    others = [preset for preset in presets if preset.group == first.group and preset is not first]
    groups, ccache = len({preset.group for preset in presets}), folder / f"ccache-{first.backend}"
    plain, cold = (whole_program(folder, first, tools, cache) for cache in (None, ccache))
    warm = whole_program(folder, others[len(others) // 2], tools, ccache) if others else cold
    return {"plain": plain * len(presets), "with ccache": cold * groups + warm * (len(presets) - groups)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a folder for this benchmark alone")
    parser.add_argument("presets", nargs="+", help="globs, such as 'x86_64-linux-cpu-*'")
    parser.add_argument("--configfile", type=Path, help="further config, such as another source")
    args = parser.parse_args()
    folder, cache = args.folder.absolute() / "matrix-work", args.folder.absolute() / "matrix-cache"
    tools = Tools.default()
    tools.path("cmake")
    if not cache.exists():
        cache.mkdir(parents=True)
        (cache / tools.folder.name).symlink_to(tools.folder)
    shutil.rmtree(folder, ignore_errors=True)
    presets = [preset for preset in Catalog.load().select(args.presets) if not preset.is_probe]
    config = documents.read_yaml(args.configfile) if args.configfile else {}
    config |= {"cache": str(cache), "presets": [preset.name for preset in presets]}

    run = workflow.run(folder, config, "presets", "build")
    earlier = sum(step["saved_s"] for step in run.steps)
    print(f"llamake, {len(presets)} presets: {run.whole}, and CPU {earlier:.0f} s for restored steps")
    backends = dict.fromkeys(preset.backend for preset in presets)
    scaled = [baselines(folder, [p for p in presets if p.backend == name], tools) for name in backends]
    for label in scaled[0]:
        total = sum(costs[label] for costs in scaled)
        ratio = total / (run.whole.cpu_s + earlier)
        print(f"{label}, scaled from a sample: CPU {total:.0f} s, {ratio:.1f} times llamake's")


if __name__ == "__main__":
    main()
