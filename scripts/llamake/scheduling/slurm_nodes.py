"""Refuses a run that has a job too large for every node. By default, Slurm would leave it pending forever.

Slurm itself refuses a job that asks for too much memory.
"""

import subprocess
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from llamake.base.errors import LlamakeError

_OTHER_CLUSTER = ("clusters", "cluster", "slurm_cluster")
"""With one of these resources, a job goes to a cluster whose nodes are not listed here."""


def check(submissions: Iterable[Mapping[str, Any]]) -> None:
    """Each submission is the resources of one Slurm job, by the names of Snakemake and its Slurm executor."""
    for resources in submissions:
        wanted, partition = (
            resources.get("cpus_per_task", resources["_cores"]),
            resources.get("slurm_partition"),
        )
        if not isinstance(wanted, int) or resources.keys() & _OTHER_CLUSTER:
            continue
        if 0 < (most := _most_cpus(partition)) < wanted:
            place = f"the partition {partition}" if partition else "this cluster"
            raise LlamakeError(
                f"a job asks for {wanted} CPUs, and the largest node of {place} has {most}",
                f"add `--cores {most}`, which is the most that one job may ask for",
            )


@cache
def _most_cpus(partition: str | None) -> int:
    """0 if Slurm lists no node there. Submitting the job then shows the cause."""
    nodes = f"--partition={partition}" if partition else "--all"
    command = ["sinfo", nodes, "--noheader", "--exact", "--format=%c"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return max(map(int, listed.split()), default=0)
