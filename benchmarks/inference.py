"""A binary's tokens per second beside those of a whole-program build: the best of interleaved runs."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from llamake.smoke import model as generated

TESTS = {"prompt": ["-p", "256", "-n", "0"], "generation": ["-p", "0", "-n", "64"]}
TYPES = ("Q4_0", "Q4_K_M")


def speed(binary: Path, model: Path, sizes: list[str], threads: int) -> float:
    command = [str(binary.absolute()), "bench", "-m", str(model), "-t", str(threads), "-r", "2", "-o", "json"]
    (row,) = json.loads(subprocess.check_output([*command, *sizes], stderr=subprocess.DEVNULL))
    return float(max(row["samples_ts"]))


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
    for name, sizes in TESTS.items():
        pairs = [[speed(binary, model, sizes, threads) for binary in (ours, whole)] for _ in range(rounds)]
        best, theirs = map(max, zip(*pairs, strict=True))
        print(f"{model.name}, {name}: {best:.1f} against {theirs:.1f} tokens/s, {best / theirs:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", type=Path, help="such as build/linked/PRESET/binary")
    parser.add_argument("whole", type=Path, help="the same preset with LLAMA_INSTALL_WHOLE_PROGRAM=ON")
    parser.add_argument("models", type=Path, nargs="*", help="GGUF files; by default, two of random weights")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for model in args.models or random_models(args.whole, Path(folder)):
            compare(args.ours, args.whole, model, args.threads, args.rounds)


if __name__ == "__main__":
    main()
