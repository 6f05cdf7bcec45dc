"""A binary's tokens per second over those of a whole-program build: the median of many short pairs of runs.

A shared machine changes its speed within seconds, so only neighbouring runs are compared, and the two
binaries take turns to go first. Each run is of a new copy, so that where one file happens to lie in memory
does not colour them all. Give one binary twice to see the noise alone.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from llamake.smoke import model as generated

TESTS = {"prompt": ["-p", "64"], "generation": ["-n", "16"]}
"""In the order of the rows that `llama bench` prints."""
TYPES = ("Q4_0", "Q4_K_M")
RESAMPLES = 2000


def speeds(binary: Path, model: Path, threads: int) -> dict[str, float]:
    options = ["-m", str(model), "-t", str(threads), "-r", "3", "-o", "json"]
    sizes = [word for words in TESTS.values() for word in words]
    with tempfile.TemporaryDirectory() as folder:
        command = [shutil.copy(binary, folder), "bench", *options, *sizes]
        rows = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    return {name: max(row["samples_ts"]) for name, row in zip(TESTS, rows, strict=True)}


def interval(ratios: list[float]) -> tuple[float, float]:
    """Where their median lies with 95% confidence, by the bootstrap."""
    chance = random.Random(0)
    medians = [statistics.median(chance.choices(ratios, k=len(ratios))) for _ in range(RESAMPLES)]
    low, *_, high = statistics.quantiles(medians, n=40)
    return low, high


def random_models(binary: Path, folder: Path) -> list[Path]:
    """The smoke test's model, grown to 76 million weights, in each type."""
    generated.write(original := folder / "F32.gguf", seed=0, scale=4)
    models = [folder / f"{name}.gguf" for name in TYPES]
    for model in models:
        subprocess.run(
            [binary.absolute(), "quantize", original, model, model.stem], check=True, capture_output=True
        )
    return models


def compare(ours: Path, whole: Path, model: Path, threads: int, rounds: int) -> None:
    pairs = []
    for number in range(rounds):
        order = -1 if number % 2 else 1
        pairs.append([speeds(binary, model, threads) for binary in (ours, whole)[::order]][::order])
    for name in TESTS:
        ratios = [mine[name] / theirs[name] for mine, theirs in pairs]
        low, high = interval(ratios)
        base = statistics.median(theirs[name] for _, theirs in pairs)
        ratio = f"{statistics.median(ratios):.3f} ({low:.3f} to {high:.3f})"
        print(f"{model.name}, {name}: {ratio} of {base:.1f} tokens/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", type=Path, help="such as build/linked/PRESET/binary")
    parser.add_argument("whole", type=Path, help="the same preset with LLAMA_INSTALL_WHOLE_PROGRAM=ON")
    parser.add_argument("models", type=Path, nargs="*", help="GGUF files; by default, two of random weights")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=400)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for model in args.models or random_models(args.whole, Path(folder)):
            compare(args.ours, args.whole, model, args.threads, args.rounds)


if __name__ == "__main__":
    main()
