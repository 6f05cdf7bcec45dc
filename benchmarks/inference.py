"""A binary's tokens per second beside those of a whole-program build: the best of interleaved runs."""

import argparse
import json
import os
import subprocess
from pathlib import Path

TESTS = {"prompt": ["-p", "256", "-n", "0"], "generation": ["-p", "0", "-n", "64"]}


def speed(binary: Path, model: Path, sizes: list[str], threads: int) -> float:
    command = [str(binary.absolute()), "bench", "-m", str(model), "-t", str(threads), "-r", "2", "-o", "json"]
    (row,) = json.loads(subprocess.check_output([*command, *sizes], stderr=subprocess.DEVNULL))
    return float(max(row["samples_ts"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", type=Path, help="such as build/linked/PRESET/binary")
    parser.add_argument("whole", type=Path, help="the same preset with LLAMA_INSTALL_WHOLE_PROGRAM=ON")
    parser.add_argument("models", type=Path, nargs="+", help="GGUF files")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    for model in args.models:
        for name, sizes in TESTS.items():
            rounds = [
                [speed(binary, model, sizes, args.threads) for binary in (args.ours, args.whole)]
                for _ in range(args.rounds)
            ]
            ours, whole = map(max, zip(*rounds, strict=True))
            print(f"{model.name}, {name}: {ours:.1f} against {whole:.1f} tokens/s, {ours / whole:.3f}")


if __name__ == "__main__":
    main()
