"""What a run says before its work: what it will make, why, and at what cost."""

import shutil
from dataclasses import replace
from pathlib import Path

from llamake.base import files, layout, words
from llamake.base.digests import Digests
from llamake.base.errors import LlamakeError
from llamake.config import Config
from llamake.downloads import source
from llamake.progress import step_titles
from llamake.scheduling import done_before, estimates
from llamake.scheduling.estimates import Estimate, Forecast
from llamake.scheduling.facts import Planned
from llamake.scheduling.pipeline import Pipeline

_SPELLED_OUT = {
    "llamake": "llamake itself",
    "selected": "the selection",
    "machine": "this machine",
    "additions": "config tls or ui",
    "source_folder": "config source",
    "skipped": "the skipped presets",
}
_COMPILED_ALONE = (".c", ".cpp", ".cu")
_COST_OF_AN_EDIT = 0.1
"""As a part of a component's, where no header has changed."""


class Announcement:
    def __init__(
        self, pipeline: Pipeline, config: Config, due: list[Planned], changes: set[str], stored: set[str]
    ) -> None:
        """`changes` are the names of the settings that differ from those of a job's last run.

        `stored` are the names of the jobs whose results the cache is expected to have.
        """
        self._stored = stored
        self._pipeline, self._config, self._due, self._changes = pipeline, config, due, changes
        self._edits, same_names = self._source_edits() if "source" in changes else ([], False)
        self._reading: dict[str, bool] = {}
        """For each component of which that can be known, whether it reads an edited file."""
        if same_names and changes == {"source"}:
            self._foresee_components()
        self.estimates = {job.name: self._estimate(job) for job in due}

    def _source_edits(self) -> tuple[list[str], bool]:
        """The files of a source folder that differ from build/source, and whether all are edits in place."""
        config = self._config
        if not (config.source.folder and layout.SOURCE_INDEX.exists()):
            return [], False
        now = source.folder_index(config.source, config.cache, source.LLAMA_CPP, Digests())
        before = source.Tree.read().files
        # What a patch touches always differs, so nothing is known of it.
        patches = "".join(path.read_text(errors="replace") for path in config.patches)
        differing = [name for name in sorted(now | before) if now.get(name) != before.get(name)]
        edits = [name for name in differing if f"/{name}" not in patches]
        return edits, bool(edits) and edits == differing and now.keys() == before.keys()

    def _foresee_components(self) -> None:
        if any(name.endswith(("CMakeLists.txt", ".cmake", ".in")) for name in self._edits):
            return
        edited = {f"source: {name}" for name in self._edits}
        for job in self._due:
            kind, _, name = job.name.partition("/")
            if kind == "component" and not self._pipeline.components[name].needs_shaders:
                last = files.read_json(layout.last_inputs(job.name, 0), {})
                if last.get("reads"):
                    self._reading[job.name] = bool(edited & last["reads"].keys())

    def _estimate(self, job: Planned) -> Estimate:
        found = estimates.of(job.name, self._pipeline, self._config)
        if all(Path(name).exists() for name in job.outputs):
            found = replace(found, work_mb=0)
        if job.name in self._stored:
            return Estimate(min(found.cpu_s, estimates.RESTORING_S), found.work_mb)
        if job.name not in self._reading:
            return found
        if not self._reading[job.name]:
            return Estimate(estimates.RESTORING_S)
        is_small = all(name.endswith(_COMPILED_ALONE) for name in self._edits)
        return replace(found, cpu_s=found.cpu_s * (_COST_OF_AN_EDIT if is_small else 1))

    def forecast(self, now: float) -> Forecast:
        costs = {name: estimate.cpu_s for name, estimate in self.estimates.items()}
        return Forecast(costs, self._pipeline.cores_in_all, now)

    def _total(self, field: str) -> int:
        return sum(getattr(estimate, field) for estimate in self.estimates.values())

    def lines(self, *, with_steps: bool) -> list[str]:
        pipeline = self._pipeline
        presets = [job.name.partition("/")[2] for job in self._due if job.name.startswith("link/")]
        made = presets or [name for job in self._due for name in job.outputs][::-1]
        lines = [f"making    {words.some(made)}"]
        if any(job.name.startswith(("source", "component")) for job in self._due):
            lines.append(f"from      {self._config.described_source}")
        names = sorted(self._changes - ({"source"} if self._edits else set()))
        facts = [_SPELLED_OUT.get(name, f"config {name}") for name in names]
        if changed := self._edits + list(dict.fromkeys(facts)):
            lines.append(f"changed   {words.some(changed)}")
        if with_steps:
            lines += self._steps()
        download = words.size(self._total("download_mb") * 1e6)
        disk = words.size((self._total("work_mb") + self._total("cache_mb")) * 1e6)
        most_s, least_s = self.forecast(0).seconds_left(0), self._seconds_after_small_change()
        lines.append(
            f"estimate  {words.duration(most_s)} on {words.counted(pipeline.cores_in_all, 'core')}, "
            f"{download} to download, {disk} of disk"
        )
        if least_s < most_s / 2:
            lines.append(
                f"            or about {words.duration(least_s)}, "
                "if little differs from a build whose compiled files are in the cache"
            )
        return lines

    def _seconds_after_small_change(self) -> float:
        """A dry run cannot tell how many of a component's files a new patch or option leaves as they were."""
        costs = {name: estimate.cpu_s for name, estimate in self.estimates.items()}
        # The cost of a component that is stored, or of which the edited files are known, is not in doubt.
        for name in costs.keys() - self._stored - self._reading.keys():
            if name.startswith("component/") and done_before.is_noted(self._config.cache, name):
                costs[name] *= _COST_OF_AN_EDIT
        return Forecast(costs, self._pipeline.cores_in_all, 0).seconds_left(0)

    def _steps(self) -> list[str]:
        lines = []
        for label, reads in (("compile", True), ("restore", False)):
            if names := [name.partition("/")[2] for name, does in self._reading.items() if does == reads]:
                lines.append(f"{label:<10}{words.some(names)}")
        others = step_titles.counted(job.name for job in self._due if job.name not in self._reading)
        return [*lines, f"steps     {others}"]

    def check_disk(self) -> None:
        needs: dict[int, tuple[Path, int]] = {}
        for place, field in ((layout.BUILD, "work_mb"), (self._config.cache, "cache_mb")):
            there = next(
                folder for folder in (place.absolute(), *place.absolute().parents) if folder.exists()
            )
            _, before = needs.get(device := there.stat().st_dev, (there, 0))
            needs[device] = there, before + self._total(field) * 10**6
        for place, needed in needs.values():
            if (free := shutil.disk_usage(place).free) < needed:
                raise LlamakeError(
                    f"this run needs about {words.size(needed)} on the disk of {place}, "
                    f"which has {words.size(free)} free",
                    "free some, as with `llamake cache gc --size 5G`; select fewer presets; "
                    "or name another disk with --directory or `--config cache=DIR`",
                )
