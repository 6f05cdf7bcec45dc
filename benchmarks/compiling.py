"""What three ways to compile a core more cheaply save, on 15 of its C++ files.

Run it in a working directory that has made the target `presets`. The files are a seeded sample: five from
each of the three targets that have the most. Each way is timed beside the plain one, target by target.
"""

import argparse
import json
import random
import shlex
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from llamake.base import layout, process
from llamake.compiling import batches
from llamake.tooling.tools import Tools

TARGETS, FILES = 3, 5
HEADERS = (
    "algorithm array atomic chrono filesystem fstream functional map memory mutex optional random regex set "
    "sstream string thread unordered_map unordered_set variant vector"
)


def targets(preset: str) -> list[tuple[list[str], list[Path]]]:
    """The compile command of each target that has batches, and the files that could be in them."""
    configure = [str(Tools.default().path("cmake")), "--preset", preset, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(configure, check=True, capture_output=True)
    found = []
    for entry in json.loads((layout.BUILD / preset / "compile_commands.json").read_bytes()):
        if (file := Path(entry["file"])).name == "0.batch.cpp" and "ggml" not in file.parent.name:
            words = shlex.split(entry["command"])
            listed = file.with_name("sources.txt").read_text().splitlines()
            found.append((words[: words.index("-o")], list(map(Path, listed))))
    return sorted(found, key=lambda target: -len(target[1]))


def cost(command: list[str], source: Path, output: Path) -> float:
    start = process.cpu_seconds()
    # Without a list of dependencies, zig would keep the result in a cache of its own.
    names = ["-MD", "-MF", f"{output}.d", "-c", str(source), "-o", str(output)]
    subprocess.run([*command, "-w", *names], check=True)
    return process.cpu_seconds() - start


def costs(command: list[str], sample: list[Path], folder: Path) -> dict[str, float]:
    output, header, precompiled = folder / "out.o", folder / "standard.cpp", folder / "standard.pch"
    header.write_text("".join(f"#include <{name}>\n" for name in HEADERS.split()))
    spent = defaultdict[str, float](float)
    making = [*command, "-fpch-instantiate-templates", "-Xclang", "-emit-pch"]
    spent["precompiled header"] = cost(making, header, precompiled)
    ways = {
        "plain": [],
        "-O1": ["-Xclang", "-O1"],
        "precompiled header": ["-Xclang", "-include-pch", "-Xclang", str(precompiled)],
    }
    grouped = batches.group(sample)
    batches.write(folder, grouped)
    for source in sample:
        each = {name: cost([*command, *flags], source, output) for name, flags in ways.items()}
        if all(member.path != source for batch in grouped for member in batch):
            each["batches"] = each["plain"]
        for name, seconds in each.items():
            spent[name] += seconds
    for number in range(len(grouped)):
        spent["batches"] += cost(command, folder / f"{number}.batch.cpp", output)
    return spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="x86_64-linux-cpu-kkkkk")
    chance, total = random.Random(0), Counter[str]()
    for command, sources in targets(parser.parse_args().preset)[:TARGETS]:
        with tempfile.TemporaryDirectory() as folder:
            total.update(costs(command, chance.sample(sources, FILES), Path(folder)))
    for name, seconds in total.items():
        print(f"{name}: {seconds:.0f} CPU s, {seconds / total['plain']:.2f} of plain")


if __name__ == "__main__":
    main()
