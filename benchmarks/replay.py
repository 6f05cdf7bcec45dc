"""Simulates how busy the cores are, by replaying measured job times on the real graph of the matrix.

step_costs.py estimates the steps that no report holds. Each of a step's `parts_s` goes to the first free
thread, and the rest of the step runs on one. zig does not tell the parts of a runtime, so its parallel share
is solved from the speed-up that the step showed, by Amdahl's law.
Snakemake's own work between jobs is left out. Which of two jobs of one priority starts first depends on file
sizes and on chance, so the jobs are replayed in many seeded orders.
"""

import argparse
import heapq
import random
import statistics
import tempfile
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import workflow
from step_costs import Costs, Step, kind
from workflow import Planned

ORDERS = 21


def parallel_s(step: Step) -> float:
    if not step["name"].startswith("runtime/") or step["threads"] == 1:
        return float(step.get("parallel_s", 0))
    saved_s = step["cpu_s"] - (step["end"] - step["start"])
    return float(min(max(saved_s / (1 - 1 / step["threads"]), 0), step["cpu_s"]))


def wall_s(step: Step, threads: int) -> float:
    if not (parts := step.get("parts_s")):
        return float(step["cpu_s"] - parallel_s(step) * (1 - 1 / threads))
    ends = [0.0] * threads
    for part in parts:
        heapq.heapreplace(ends, ends[0] + part)
    return float(step["cpu_s"] - sum(parts) + max(ends))


def times_of(job: Planned, costs: Costs) -> tuple[float, float]:
    """A job's CPU time, and its wall time on its threads."""
    if not job.step:
        return 0, 0
    walls = (wall_s(step, job.threads) for step in costs.most_alike(job.step))
    return costs.cpu_s(job.step), statistics.mean(walls)


def replay(jobs: list[Planned], walls: list[float], cores: int) -> list[float]:
    """The end of each job. Whatever fits is started, by priority, as Snakemake's greedy scheduler does."""
    maker = {output: index for index, job in enumerate(jobs) for output in job.outputs}
    graph = TopologicalSorter(
        {index: {maker[name] for name in job.inputs if name in maker} for index, job in enumerate(jobs)}
    )
    graph.prepare()
    now, free, ends = 0.0, cores, [0.0] * len(jobs)
    ready: set[int] = set()
    running: list[tuple[float, int]] = []
    while graph.is_active():
        ready.update(graph.get_ready())
        for index in sorted(ready, key=lambda index: (-jobs[index].priority, index)):
            if jobs[index].threads <= free:
                free -= jobs[index].threads
                ready.remove(index)
                heapq.heappush(running, (now + walls[index], index))
        now, index = heapq.heappop(running)
        ends[index] = now
        free += jobs[index].threads
        graph.done(index)
    return ends


def spans(jobs: list[Planned], walls: list[float], cores: int) -> list[float]:
    """The time that all jobs take, in each of ORDERS orders. The shortest comes first."""
    chance = random.Random(0)
    orders = (chance.sample(range(len(jobs)), len(jobs)) for _ in range(ORDERS))
    return sorted(max(replay([jobs[i] for i in order], [walls[i] for i in order], cores)) for order in orders)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, nargs="+", help="the reports/run.json of cold runs")
    parser.add_argument("--cores", type=int, default=64)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs = workflow.plan(Path(folder), {"presets": workflow.MATRIX}, "build", str(args.cores))
    costs = Costs(args.reports)
    cpus, walls = zip(*(times_of(job, costs) for job in jobs), strict=True)
    times = spans(jobs, list(walls), args.cores)
    span = statistics.median(times)
    busy, worst, best = (sum(cpus) / time / args.cores for time in (span, times[-1], times[0]))
    measured = sum(job.step in costs.steps for job in jobs)
    print(f"{len(jobs)} jobs, {measured} of them measured: CPU {sum(cpus):.0f} s")
    print(f"simulated: {span:.0f} s on {args.cores} cores, {busy:.0%} busy ({worst:.0%} to {best:.0%})")
    idle = Counter[str]()
    for job, cpu, wall in zip(jobs, cpus, walls, strict=True):
        idle[kind(job.step)] += round(wall * job.threads - cpu)
    print("core seconds held but unused:", ", ".join(f"{name} {s}" for name, s in idle.most_common() if s))


if __name__ == "__main__":
    main()
