"""Each command's time and memory through its command line, on a small input and on a ten times larger one.

The inputs are made from the files of a finished run, and nothing is compiled.
"""

import argparse
import compileall
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import grown_inputs
import measure
import workflow
import zstandard

from llamake.base import files, layout, process, trees
from llamake.base.digests import Digests
from llamake.catalog.all_presets import Catalog
from llamake.hardware import this_machine
from llamake.hardware.preset import Preset
from llamake.release import sealing
from llamake.workdir import ledger

GROWTH = 10
MERGED_TREES = 4
CACHE_ENTRIES = 2000
PLACEHOLDERS = """
import llamake
from llamake.scheduling import wiring

wiring.COMMAND = f"if [ {{params.job}} = source ]; then {wiring.COMMAND}; else touch {{output}}; fi"

include: llamake.SNAKEFILE
"""


@dataclass(frozen=True)
class Case:
    size: int
    unit: str
    command: Sequence[str | Path]
    says: str
    """Words of the command's output that show that it did the intended work."""


@dataclass(frozen=True)
class Inputs:
    """Makes the inputs of one command in a folder. `times` is 1 for the small ones."""

    finished_run: Path
    folder: Path
    times: int

    @cached_property
    def lattice(self) -> Path:
        return grown_inputs.lattice(self.folder / "lattice.json", self.times)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog.load(self.lattice)

    @cached_property
    def matrix(self) -> list[Preset]:
        return [preset for preset in self.catalog.select(workflow.MATRIX) if preset.product.holds_llama]

    @cached_property
    def source(self) -> Path:
        return grown_inputs.source(self.finished_run / layout.SOURCE, self.folder / "source", self.times)

    @cached_property
    def cache(self) -> Path:
        return grown_inputs.cache(self.folder / "cache")

    @cached_property
    def real_preset(self) -> Preset:
        return sealing.preset_of(grown_inputs.cpu_binary(self.finished_run / layout.OUTPUT), Catalog.load())

    @cached_property
    def real_packed(self) -> Path:
        return self.finished_run / self.real_preset.output

    @cached_property
    def program(self) -> bytes:
        with zstandard.open(self.real_packed) as file:
            return grown_inputs.program(file.read(), self.times)

    def release(self, name: str, binaries: dict[Preset, bytes], catalog: Catalog) -> Path:
        return grown_inputs.release(self.finished_run / layout.OUTPUT, self.folder / name, binaries, catalog)

    def whole_release(self, name: str) -> Path:
        return self.release(name, grown_inputs.fillers(self.matrix, seed=name), self.catalog)

    def configured(self, *words: str, **config: Any) -> list[str]:
        """A command of llamake's with this config."""
        files.write_json(self.folder / "config.json", config)
        return [*process.LLAMAKE, *words, "--configfile", "config.json"]


def presets(inputs: Inputs) -> Case:
    command = inputs.configured("presets", lattice=str(inputs.lattice))
    return Case(len(inputs.catalog.presets), "presets", command, "x86_64-linux-cpu-any")


def check(inputs: Inputs) -> Case:
    config = {"source": str(inputs.source), "cache": str(inputs.cache)}
    command = inputs.configured("check", "--cores", "1", **config)
    return Case(len(list(trees.walk(inputs.source))), "files of the source", command, "can make")


def dry_run(inputs: Inputs) -> Case:
    config = {"presets": workflow.MATRIX, "lattice": str(inputs.lattice), "cache": str(inputs.cache)}
    return Case(len(inputs.matrix), "presets", inputs.configured("run", "--dry-run", **config), "estimate")


def idle_run(inputs: Inputs) -> Case:
    """Each output but the source is an empty placeholder. An idle run does not read outputs again."""
    names = [preset.name for preset in Catalog.load().select(workflow.MATRIX)][:: GROWTH // inputs.times]
    config = {"presets": names, "source": str(inputs.source), "cache": str(inputs.cache)}
    jobs = [job for job in workflow.plan(inputs.folder, config, "all") if job.log]
    files.write(inputs.folder / "Snakefile", PLACEHOLDERS)
    command = inputs.configured("run", "all", "--snakefile", "Snakefile", "--cores", "all", **config)
    # The report at the end of this run fails, as it cannot read the placeholders.
    subprocess.run(command, cwd=inputs.folder, capture_output=True, check=False)
    with chdir(inputs.folder):
        for job in jobs:
            ledger.add({name: Digests().of(name) or "" for name in job.outputs}, maker=job.step)
    # This run remembers the hashes of the files that were too young for that before.
    subprocess.run(command, cwd=inputs.folder, capture_output=True, check=False)
    return Case(
        len(names), "presets, and as many times the files of the source", command, "Nothing to be done.\n"
    )


def audit(inputs: Inputs) -> Case:
    files.write(inputs.folder / "program", inputs.program)
    command = [*process.LLAMAKE, "audit", "program", "--preset", inputs.real_preset.name]
    return Case(len(inputs.program) // 10**6, "MB of the binary", command, "passes the audit")


def smoke(inputs: Inputs) -> Case:
    """The real binary stands in for other presets that this CPU can run."""
    catalog = Catalog.load()
    features = this_machine.cpu_features(catalog.lattices["x86_64"])
    coded = catalog.select(["x86_64-linux-cpu-*", "!*-any"])
    chosen = [preset for preset in coded if preset.features <= features][: inputs.times]
    binaries = {
        preset.making(inputs.real_preset.product): inputs.real_packed.read_bytes() for preset in chosen
    }
    tree = inputs.release("tree", binaries, Catalog.load())
    command: list[str | Path] = [*process.LLAMAKE, "smoke", tree, "--cache", inputs.cache]
    return Case(len(binaries), "binaries", command, f"{len(binaries)} passed")


def merge(inputs: Inputs) -> Case:
    shares = [grown_inputs.fillers(inputs.matrix[number::MERGED_TREES]) for number in range(MERGED_TREES)]
    folders = [
        str(inputs.release(f"tree{number}", share, inputs.catalog)) for number, share in enumerate(shares)
    ]
    command = inputs.configured("merge", *folders, "--into", "merged", lattice=str(inputs.lattice))
    return Case(len(inputs.matrix), "binaries", command, f"holds {len(inputs.matrix)} binaries")


def diff(inputs: Inputs) -> Case:
    command: list[str | Path] = [*process.LLAMAKE, "diff", *map(inputs.whole_release, ("old", "new"))]
    return Case(len(inputs.matrix), "binaries", [*command, "--offline"], "changed in")


def publish(inputs: Inputs) -> Case:
    command: list[str | Path] = [*process.LLAMAKE, "publish", inputs.whole_release("tree"), "site"]
    return Case(len(inputs.matrix), "binaries", [*command, "--version", "b1"], "published")


def verify(inputs: Inputs) -> Case:
    command: list[str | Path] = [*process.LLAMAKE, "verify", inputs.whole_release("tree")]
    return Case(len(inputs.matrix), "binaries", command, "files are whole")


def cache_gc(inputs: Inputs) -> Case:
    cache = grown_inputs.cache(inputs.folder / "cache", entries := CACHE_ENTRIES * inputs.times)
    half = sum(path.stat().st_size for _, path in trees.walk(cache)) // 2
    command: list[str | Path] = [*process.LLAMAKE, "cache", "gc", "--cache", cache, "--size", str(half)]
    return Case(entries, "entries, of which half are removed", command, "freed")


def installer(inputs: Inputs) -> Case:
    # zstd's window is smaller than the program, so each copy within it takes as much room as the first.
    binaries = {inputs.real_preset: zstandard.compress(inputs.program, 1)}
    tree = inputs.release("tree", binaries, Catalog.load())
    options = ["--prefix", "prefix", "--product", inputs.real_preset.product.name]
    return Case(
        len(inputs.program) // 10**6, "MB of the binary", ["sh", tree / "install.sh", *options], "installed"
    )


CASES: dict[str, Callable[[Inputs], Case]] = {
    make.__name__.replace("_", "-"): make
    for make in (
        presets,
        check,
        dry_run,
        idle_run,
        audit,
        smoke,
        merge,
        diff,
        publish,
        verify,
        cache_gc,
        installer,
    )
}


def measured(name: str, inputs: Inputs) -> tuple[Case, measure.Measured]:
    inputs.folder.mkdir(parents=True)
    case, log = CASES[name](inputs), inputs.folder / workflow.LOG
    # Removing a file that has not reached the disk yet is much quicker, which would favour the small input.
    os.sync()
    with log.open("w") as file:
        result = measure.measure(case.command, cwd=inputs.folder, stdout=file, stderr=subprocess.STDOUT)
    if case.says not in log.read_text():
        raise SystemExit(f'{name} did not say "{case.says}": see {log}')
    return case, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the working directory of a finished run, which is only read")
    parser.add_argument("folder", type=Path, help="a new folder to work in")
    parser.add_argument("--commands", nargs="+", choices=CASES, default=list(CASES), help="default: all")
    parser.add_argument("--keep", action="store_true", help="leave the inputs in the folder, for a profile")
    args = parser.parse_args()
    # Most commands end before the second sample would be taken at the usual rate.
    measure.SAMPLE_S = 0.025
    # An installed llamake has its bytecode, so no command is charged for compiling that.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(layout.PACKAGE, quiet=1)
    for name in args.commands:
        folder = args.folder.absolute() / name
        (few, small), (many, large) = (
            measured(name, Inputs(args.run.absolute(), folder / str(times), times)) for times in (1, GROWTH)
        )
        print(f"{name}, by {few.unit}")
        for case, result in ((few, small), (many, large)):
            figures = f"CPU {result.cpu_s:.2f} s, wall {result.wall_s:.2f} s, peak {result.peak_mb:.0f} MB"
            print(f"  {case.size:,}: {figures}")
        print(f"  {many.size / few.size:.1f} times the input: {large.against(small)}", flush=True)
        if not args.keep:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
