"""One measured run of the workflow, or the jobs that it plans."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Measured, measure

from llamake.base import files, layout, process

LOG = "run.log"
MATRIX = ["*-cpu-*", "*-vulkan-*"]
OFFLINE = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:9")


@dataclass(frozen=True)
class Outcome:
    whole: Measured
    steps: list[dict[str, Any]]

    @property
    def built(self) -> list[dict[str, Any]]:
        return [step for step in self.steps if not step["cached"]]

    def cold_s(self, prefix: str = "") -> float:
        """What these steps cost when they were built: in this run, or as the store recorded it."""
        steps = [step for step in self.steps if step["name"].startswith(prefix)]
        return float(sum(step["saved_s"] + step["cpu_s"] * (not step["cached"]) for step in steps))

    def spent_s(self, prefix: str = "") -> float:
        """What these steps cost in this run."""
        return float(sum(step["cpu_s"] for step in self.steps if step["name"].startswith(prefix)))

    def __str__(self) -> str:
        built = [f"\n    {step['name']}: {step['cpu_s']:.1f} s {step['counts'] or ''}" for step in self.built]
        return f"{self.whole}; built {len(built)} of {len(self.steps)} steps{''.join(built[:24])}"


@dataclass(frozen=True)
class Planned:
    step: str
    """Its name in reports/run.json; empty for a job that runs no step."""
    log: str
    inputs: list[str]
    outputs: list[str]
    threads: int
    priority: int


def plan(folder: Path, config: dict[str, Any], target: str, cores: str = "all") -> list[Planned]:
    """The jobs of a dry run, as Snakemake prints them."""
    run(folder, config, target, "--dry-run", "--printshellcmds", cores=cores)
    jobs = []
    for text in re.split(r"^ *(?:local)?rule \S+:$", (folder / LOG).read_text(), flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^ +(\w+): (.*)$", text, re.MULTILINE))
        step = re.search(r"llamake step (.*?) --", text)
        jobs.append(
            Planned(
                # The survey takes seconds, and leaves no entry in a run's report.
                step=step[1] if step and step[1] != "survey" else "",
                log=fields.get("log", ""),
                inputs=re.findall(r"[^, ]+", fields.get("input", "")),
                outputs=re.findall(r"[^, ]+", fields.get("output", "")),
                threads=int(fields.get("threads", 1)),
                priority=int(fields.get("priority", 0)),
            )
        )
    return jobs


def run(
    folder: Path,
    config: dict[str, Any],
    *words: str,
    offline: bool = False,
    cores: str = "all",
    user: str | None = None,
) -> Outcome:
    """With `user`, it runs as that account, whose home is then the folder's parent."""
    files.write_json(folder / "config.json", config)
    command = [*process.LLAMAKE, "run", *words, "--cores", cores, "--configfile", "config.json"]
    environment = os.environ | (OFFLINE if offline else {})
    if user:
        command = ["runuser", "--user", user, "--", "env", f"HOME={folder.absolute().parent}", *command]
    with (folder / LOG).open("w") as log:
        whole = measure(command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
    report = folder / layout.RUN_REPORT
    return Outcome(whole, json.loads(report.read_bytes())["steps"] if report.exists() else [])
