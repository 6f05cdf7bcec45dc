"""A run on the submitting machine, from its plan to its reports."""

import json
import os
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from llamake.base import files, layout
from llamake.base.digests import Digests
from llamake.base.errors import LlamakeError
from llamake.catalog import listings
from llamake.catalog.all_presets import Catalog
from llamake.config import Config
from llamake.downloads import revisions
from llamake.llama_cpp.abilities import Abilities
from llamake.progress import display, summary
from llamake.progress.announcement import Announcement
from llamake.scheduling import compared_params, deciding, done_before, last_run
from llamake.scheduling.damage import Inspector
from llamake.scheduling.facts import Execution, Planned, Situation
from llamake.scheduling.pipeline import Pipeline
from llamake.scheduling.review import Review
from llamake.smoke import verdicts
from llamake.store import code
from llamake.store.local import Store
from llamake.store.remote import Remote
from llamake.store.uploads import Uploads
from llamake.tools import envs
from llamake.tools.toolbox import Tools
from llamake.workdir import build_folder, ledger, leftovers, ownership
from llamake.workdir.seals import Seals

FORMAT = 1

_PAGE_MODULE = "llamake.progress.report.page"


class Run:
    def __init__(self, config: Config, config_files: list[Path], situation: Situation) -> None:
        self._config, self._config_files, self._situation = config, config_files, situation
        ownership.check_places(config.cache)
        self._digests = Digests(layout.DIGESTS)
        self._tools = Tools(config.cache, config.tools, self._digests)
        catalog, cores = (
            Catalog.load(config.lattice, config.backends, config),
            situation.resource_settings.cores,
        )
        request = deciding.decide(
            config, catalog, self._digests, cores or os.cpu_count() or 1, uses_storage=situation.uses_storage
        )
        self.pipeline = Pipeline(request, catalog)
        self._skipped: dict[str, str] = request.values["skipped"]
        self._held = ExitStack()
        self._due: list[Planned] = []
        self._uploads: Uploads | None = None
        self._seals = Seals()

    def compared_params(self, step: str) -> list[str]:
        return compared_params.of(step, self.pipeline, self._tools)

    def plan(
        self, jobs: list[Planned], params: Mapping[str, list[str]], execution: Execution
    ) -> list[Planned]:
        """Refuse if a job would harm a user's file. Returns the jobs that Snakemake would wrongly skip."""
        self._jobs, self._params, self._execution = jobs, params, execution
        build_folder.check()
        ownership.check(_names_needed_by(jobs), self._is_todays_listing)
        if execution.is_executing:
            self._held.enter_context(build_folder.lock())
            leftovers.clear()
        self._review = Review(jobs, params, execution, self.pipeline, self._digests)
        _say(self._review.warnings())
        if "--delete-all-output" in sys.argv and not execution.is_dry:
            verdicts.save_earlier_verdicts()
            seen = [path for job in jobs for path in map(Path, job.outputs) if path.exists()]
            self._make_room(jobs)
            # Snakemake fails if an output that it has seen is gone, so it gets an empty file to delete.
            for path in seen:
                path.touch()
            _say(["note: Snakemake deletes only what rules name. `llamake clean` removes the rest"])
        return self._review.forced

    def _is_todays_listing(self, path: Path) -> bool:
        write = listings.WRITERS.get(str(path))
        return bool(write and path.is_file() and path.read_bytes() == write(self.pipeline.catalog).encode())

    def _make_room(self, jobs: list[Planned]) -> None:
        """Move aside what is not llamake's, before Snakemake removes the outputs of these jobs."""
        outputs = (Path(name) for job in jobs for name in job.outputs)
        ownership.make_room(outputs, self._digests, self._is_todays_listing)

    def start(self, unfinished: set[object], slurm_job_name: str | None) -> None:
        """`unfinished` has Snakemake's object for each job that it will run, the user's own included."""
        self._due = due = [job for job in self._jobs if job.handle in unfinished]
        if display.shown:
            display.shown.take_over(is_executing=self._execution.is_executing)
        self._check_against_earlier_survey()
        settings = self._execution.dag_settings
        if settings.forceall or settings.forcerun or settings.forcetargets:
            _say([summary.FORCED])
        _say(revisions.reminder(self._config.source))
        if due:
            self._announce()
        else:
            # Without the display, Snakemake says the first line by itself.
            idle = ["Nothing to be done."] if display.shown and not unfinished else []
            made = self._files() if self._execution.is_executing else []
            self._close([*idle, *summary.of_skipped(self._skipped), *made])
        if not self._execution.is_executing:
            return
        drawn_by = files.read_json(layout.RUN, {}).get("page")
        if due:
            self._prepare_folder()
            self._prepare_cache()
        page = f"{code.digest_of(_PAGE_MODULE)} {self._config.name}"
        last_run.write(self.pipeline.request, self._config_files, page=page)
        if not due and drawn_by != page and layout.RUN_REPORT.exists():
            self._draw_page()
        if slurm_job_name:
            leftovers.note_slurm_run(slurm_job_name)
        self._digests.save()

    def _check_against_earlier_survey(self) -> None:
        """The survey does not run again for another selection, so its result is used here."""
        if "survey" in {job.name for job in self._jobs} - {job.name for job in self._due}:
            linked = (job.name.partition("/")[2] for job in self._due if job.step == "link")
            Abilities.read().check(self.pipeline.catalog[name] for name in linked)

    def _announce(self) -> None:
        """Say what is to come, and refuse if there is no room for it."""
        is_dry = self._execution.is_dry
        cache = self._config.cache
        stored = {job.name for job in self._due if done_before.is_noted(cache, self._params[job.name])}
        announcement = Announcement(self.pipeline, self._config, self._due, self._review.changes, stored)
        _say([*announcement.lines(with_steps=is_dry), *(summary.of_skipped(self._skipped) if is_dry else [])])
        try:
            announcement.check_disk()
        except LlamakeError as error:
            if not is_dry:
                raise
            _say([f"warning: {error}"])
        if display.shown and not is_dry:
            names = {str(job.handle.log[0]): job.name for job in self._due}
            forecast = announcement.forecast(time.time())
            display.shown.begin(names, forecast, speaks_for_jobs=not self._situation.uses_storage)

    def _prepare_folder(self) -> None:
        verdicts.save_earlier_verdicts()
        ownership.clear_build_of_another_format()
        ledger.compact()
        self._make_room(self._due)
        # A repair may also replace a file that no rule names. A mirror keeps its own edits.
        known, logs = ledger.read(), [job.log for job in self._due]
        repaired = [name for name in self._review.damaged if name in known]
        ownership.make_room(map(Path, [*repaired, *logs]), self._digests, self._is_todays_listing)
        ledger.add(dict.fromkeys(logs, ledger.GROWING))
        build_folder.remove_leftovers()
        for leftover in layout.OUTPUT.rglob(".*.part"):
            if files.TEMPORARY.fullmatch(leftover.name):
                leftover.unlink()
        _pull_times_back(name for job in self._jobs for name in job.outputs)
        self._seals.withdraw(Path(name) for job in self._due for name in job.outputs)

    def _prepare_cache(self) -> None:
        Store(self._config.cache).check_writable()
        if (address := self._config.remote_cache) and not self._situation.uses_storage:
            self._uploads = Uploads(self._config.cache, Remote(address, layout.REMOTE.absolute()))
        used = {name for job in self._due for name in job.inputs}
        for env in envs.environments():
            # A stamp cannot tell whether the cache's copy has been damaged since.
            if (stamp := layout.tools_stamp(env.name)).exists() and str(stamp) in used:
                self._tools.provision(env)

    def finish(self, unfinished: set[object]) -> None:
        with self._held:
            if not self._due:
                # No report may show earlier work.
                _write_report([], succeeded=True)
                return
            succeeded = not any(job.handle in unfinished for job in self._due)
            ownership.record_files(Path(job.log) for job in self._due)
            if self._situation.uses_storage:
                _note_times_in_storage(job for job in self._due if job.handle not in unfinished)
            self._seals.settle(self._digests, succeeded=succeeded)
            steps = [json.loads(path.read_bytes()) for path in layout.JOURNAL.rglob("*.json")]
            steps.sort(key=lambda step: step["start"])
            stored = {step["name"] for step in steps if not step["error"]}
            done_before.note(
                self._config.cache,
                {job.name: self._params[job.name] for job in self._due if job.name in stored},
            )
            refusal = self._uploads.finish() if self._uploads else None
            _write_report(
                steps, succeeded, **({"uploaded": self._uploads.remote.counts} if self._uploads else {})
            )
            self._sum_up(steps, succeeded=succeeded)
            self._draw_page()
            # Hashing the new files now spares the next run that.
            inspector = Inspector(self._digests)
            for job in self._due:
                list(inspector.damaged_files(job.name))
            self._digests.save()
            if succeeded:
                leftovers.forget_slurm_run()
        if refusal:
            raise refusal

    def _draw_page(self) -> None:
        from llamake.progress.report import page
        from llamake.smoke import smoke_report

        smoked = smoke_report.current(self.pipeline.selected, self._skipped)
        if smoked["status"] == "failed":
            # The job that writes this file does not run after a failed test.
            with ownership.writing(layout.SMOKE_REPORT):
                files.write_json(layout.SMOKE_REPORT, smoked)
        with ownership.writing(layout.PAGE):
            config = self._config
            page.write(self.pipeline.selected, self._skipped, smoked, config.described_source, config.name)

    def _sum_up(self, steps: list[summary.Step], *, succeeded: bool) -> None:
        failed, logs = [step for step in steps if step["error"]], {job.name: job.log for job in self._due}
        lines = summary.of_work(steps, self._skipped, self._shown)
        if self._uploads:
            lines[2:2] = summary.of_remote(steps, self._uploads.remote)
        if display.shown and failed:
            # The job has kept its message for now, so that it comes last.
            first = failed[0]
            display.shown.failure = f"\n{first['error']}\n  log: {self._shown(Path(logs[first['name']]))}"
            failed = failed if len(failed) > 1 else []
        self._close(
            [*lines, *(self._files() if succeeded else summary.of_failures(failed, logs, self._shown))]
        )

    def _files(self) -> list[str]:
        names = {job.name for job in self._jobs}
        catalog = self.pipeline.catalog
        presets = [catalog[name.removeprefix("pack/")] for name in sorted(names) if name.startswith("pack/")]
        # Through a storage plugin, only `release` brings them to this machine.
        presets = [preset for preset in presets if preset.output.exists()]
        checked = layout.CHECK.read_text().splitlines() if "check" in names else []
        packages = summary.of_packages(self._shown) if "packages" in names else []
        additions, is_release = self._config.additions, "release" in names
        return (
            checked
            + packages
            + summary.of_files(presets, catalog, additions, self._shown, is_release=is_release)
        )

    def _shown(self, path: Path) -> str:
        whole = path.absolute()
        origin = self._situation.origin
        return str(whole.relative_to(origin) if whole.is_relative_to(origin) else whole)

    def _close(self, lines: list[str]) -> None:
        if display.shown:
            display.shown.closing = "\n".join(lines)
        else:
            _say(lines)


def _say(lines: list[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def _names_needed_by(jobs: list[Planned]) -> list[Path]:
    paths = [Path(name) for job in jobs for name in (job.log, *job.outputs)]
    project = ownership.project_files() if layout.PROJECT in paths else []
    return [*paths, *project, layout.RUN_REPORT, layout.SMOKE_REPORT, layout.PAGE]


def _note_times_in_storage(finished: Iterable[Planned]) -> None:
    times = files.read_json(layout.STORAGE_TIMES, {})
    for job in finished:
        times |= job.times_in_storage()
    files.write_json(layout.STORAGE_TIMES, times)


def _pull_times_back(names: Iterable[str]) -> None:
    """Snakemake fails a job whose input seems newer than its output, as after a clock was set back."""
    now = time.time()
    for path in map(Path, names):
        if path.exists() and path.stat().st_mtime > now:
            os.utime(path, (now, now))


def _write_report(steps: list[dict[str, Any]], succeeded: bool, **more: object) -> None:
    status = "succeeded" if succeeded else "failed"
    with ownership.writing(layout.RUN_REPORT):
        files.write_json(layout.RUN_REPORT, {"format": FORMAT, "status": status, "steps": steps, **more})
