"""One measured run of the workflow."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Measured, measure

from llamake import files, layout, toolchain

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

    def __str__(self) -> str:
        built = [f"\n    {step['name']}: {step['cpu_s']:.1f} s {step['counts'] or ''}" for step in self.built]
        return f"{self.whole}; built {len(built)} of {len(self.steps)} steps{''.join(built[:12])}"


def run(folder: Path, config: dict[str, Any], *words: str, offline: bool = False) -> Outcome:
    files.write_json(folder / "config.json", config)
    command = [*toolchain.COMMAND, "run", *words, "--cores", "all", "--configfile", "config.json"]
    with (folder / "run.log").open("w") as log:
        environment = os.environ | (OFFLINE if offline else {})
        whole = measure(command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
    report = folder / layout.RUN_REPORT
    return Outcome(whole, json.loads(report.read_bytes())["steps"] if report.exists() else [])
