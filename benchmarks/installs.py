"""Counts the installs of one product that pass while busy loops share the installer's one CPU."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from llamake.release import installer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a release tree")
    parser.add_argument("count", type=int, help="how many installs, each into a new prefix")
    parser.add_argument("product", help="such as llama, llama-server or sdk")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--loops", type=int, default=4, help="how many busy loops")
    parser.add_argument("--installer", type=Path, default=installer.SCRIPT, help="default: this checkout's")
    args = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    install = [
        "sh",
        args.installer,
        "--from",
        args.tree,
        "--product",
        args.product,
        "--backend",
        args.backend,
    ]
    seconds, passed = [], 0
    with ExitStack() as stack:
        for _ in range(args.loops):
            # A loop also ends by itself if this program is killed.
            loop = stack.enter_context(subprocess.Popen(["sh", "-c", "while kill -0 $PPID; do :; done"]))
            stack.callback(loop.kill)
        for number in range(1, args.count + 1):
            with tempfile.TemporaryDirectory() as prefix:
                start = time.monotonic()
                result = subprocess.run([*install, "--prefix", prefix], capture_output=True, text=True)
                seconds.append(time.monotonic() - start)
            passed += result.returncode == 0
            if result.returncode:
                print(f"install {number} failed:\n{result.stderr}", flush=True)
    print(f"{passed} of {args.count} installs passed, in a median of {statistics.median(seconds):.1f} s each")
    raise SystemExit(passed != args.count)


if __name__ == "__main__":
    main()
