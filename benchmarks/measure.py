"""Wall time, CPU time and peak memory of a command: `python benchmarks/measure.py ./run --cores 2 all`."""

import contextlib
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import psutil

SAMPLE_S = 0.25


@dataclass(frozen=True)
class Measured:
    wall_s: float
    cpu_s: float
    peak_mb: float
    """The most that all its processes held together, at any sample."""

    def __str__(self) -> str:
        return f"wall {self.wall_s:.1f} s, CPU {self.cpu_s:.1f} s, peak memory {self.peak_mb:.0f} MB"

    def against(self, other: "Measured") -> str:
        wall, cpu, peak = (ours / theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True))
        return f"{wall:.1f} times the wall time, {cpu:.1f} the CPU time, {peak:.1f} the memory"


def measure(command: Sequence[str | Path], **options: Any) -> Measured:
    start, cpu, peak = time.monotonic(), _children_cpu(), 0
    with subprocess.Popen(command, **options) as child:
        while child.returncode is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                root = psutil.Process(child.pid)
                peak = max(
                    peak, sum(process.memory_info().rss for process in (root, *root.children(recursive=True)))
                )
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(SAMPLE_S)
    measured = Measured(time.monotonic() - start, _children_cpu() - cpu, peak / 2**20)
    if child.returncode:
        raise SystemExit(f"failed with status {child.returncode} ({measured}): {' '.join(map(str, command))}")
    return measured


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    print(measure(sys.argv[1:]))
