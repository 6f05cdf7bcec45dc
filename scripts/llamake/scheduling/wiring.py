"""What the rules call: each step's command and params, and the stages of a run.

Snakemake picks the jobs. It runs one again when its params change, and those hold a hash of each setting of
the step, of its code, and of the params of the jobs before it.
"""

import atexit
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

from llamake import config
from llamake.base import files, layout, process, secrets
from llamake.base.errors import LlamakeError, did_you_mean
from llamake.hardware import this_machine
from llamake.progress import display
from llamake.scheduling import command_line, request, slurm_nodes, snakemake_adapter
from llamake.scheduling.facts import Execution, Planned
from llamake.scheduling.pipeline import Pipeline, or_exit
from llamake.scheduling.request import Request
from llamake.scheduling.runs import Run
from llamake.scheduling.step_settings import STEPS

# A command is a format string, so braces in the path of Python are doubled.
COMMAND = (
    shlex.join(process.LLAMAKE).replace("{", "{{").replace("}", "}}")
    + " step {params.job:q} --input {input:q} --output {output:q} --settings {params.settings:q}"
    + " --folder {params.folder:q} --threads {threads} --log {log:q}"
)

_LARGEST_CLUSTER = 1024
"""The cores that estimates assume where `--jobs` sets no real limit."""
_USABLE_MEMORY = 0.9
"""The rest is left to the system, and to Snakemake itself."""

_wirings: dict[tuple[int, Path], "Wiring"] = {}


@or_exit
def of(workflow: Any, given: dict[str, Any]) -> "Wiring":
    """There is one for each working directory, although each `use rule` reads a module's Snakefile again."""
    key = id(workflow), snakemake_adapter.situation(workflow).folder
    if key not in _wirings:
        _wirings[key] = Wiring(workflow, given)
    elif _wirings[key].given != given:
        raise LlamakeError(
            "two modules use llamake with different config in one folder", "give each a `prefix` of its own"
        )
    return _wirings[key]


def finish_all() -> None:
    for wiring in _wirings.values():
        wiring.finish()


@atexit.register
def _finish_at_exit() -> None:
    """For plain `snakemake`, which calls no hook after a dry run, an idle run, or the run of a module."""
    try:
        finish_all()
    except SystemExit as refusal:
        print(refusal, file=sys.stderr, flush=True)
        os._exit(1)


class Wiring:
    def __init__(self, workflow: Any, given: dict[str, Any]) -> None:
        self.given, self._workflow = dict(given), workflow
        self._situation = situation = snakemake_adapter.situation(workflow)
        self._folder = situation.folder.absolute()
        self._namers: list[Callable[[Any], str]] = []
        self._params: dict[str, list[str]] = {}
        self._earlier_jobs: dict[str, str] | None = None
        self._is_under_way = False
        # Each job of a cluster reads the Snakefile again, and must come to the same decisions.
        variable = f"LLAMAKE_REQUEST_{files.data_digest(str(situation.folder))[:8]}"
        self.variables = [variable, *([request.WITHHELD_VARIABLE] if situation.uses_storage else [])]
        if not situation.is_submitting:
            self.pipeline = Pipeline(Request.from_json(request.decoded(os.environ[variable])))
            return
        typed = command_line.GivenConfig([], []) if situation.is_module else self._typed_config()
        resolved = config.resolve(request.revealed(config.as_written(given, typed.files, typed.pairs)))
        self._folder.mkdir(parents=True, exist_ok=True)
        with chdir(self._folder):
            self._run = Run(resolved, typed.files, situation)
        self.pipeline = self._run.pipeline
        os.environ[variable] = request.encoded(self.pipeline.request.as_json())
        snakemake_adapter.call_when_ready(workflow, dag=self._before_listing, scheduler=self._start)

    def _typed_config(self) -> command_line.GivenConfig:
        settings = self._situation.config_settings
        typed = command_line.typed or command_line.of_plain_snakemake(
            settings.configfiles, settings.config_args
        )
        # Snakemake writes its command line to its log, and repeats `--config` in that of each cluster job.
        sys.argv[:] = map(secrets.public, sys.argv)
        settings.config_args = []
        return typed

    # The params of a rule.

    @or_exit
    def params(self, step: str, argument: Callable[[Any], str] | None = None) -> dict[str, object]:
        """The step's arguments are the rule's wildcards, unless `argument` makes one out of them."""

        def name(wildcards: Any) -> str:
            return "/".join([step, *([argument(wildcards)] if argument else wildcards)])

        self._namers.append(name)
        text = self.pipeline.request.part_for(STEPS[step].settings).as_json()
        given = {
            "job": name,
            # Snakemake neither records nor compares a param whose function takes `output`.
            "settings": lambda wildcards, output: text,
            "folder": lambda wildcards, output: str(self._situation.folder),
        }
        if not self._situation.is_submitting:
            return dict(given)
        self._params[step] = self._run.compared_params(step)
        compared = {f"digest_{number}": each for number, each in enumerate(self._params[step])}
        return given | compared | {"earlier_jobs": lambda wildcards: self._digest_before(name(wildcards))}

    @or_exit
    def _digest_before(self, job: str) -> str:
        """With it, a job is out of date after a run of only the jobs before it, whatever the files' times."""
        if self._earlier_jobs is None:
            # Snakemake first asks for a param when it has listed the jobs, and before it judges them.
            self._earlier_jobs = self._plan()
        if job not in self._earlier_jobs:
            raise LlamakeError(
                f"a checkpoint has added llamake's job {job} to a run that has begun",
                "name the files that you need of llamake among the checkpoint's inputs too",
            )
        return self._earlier_jobs[job]

    # The stages of a run on the submitting machine.

    @or_exit
    def _before_listing(self) -> None:
        self._execution = execution = snakemake_adapter.execution(self._workflow)
        if execution.only_touches:
            raise LlamakeError(
                "--touch has no effect here: content decides what is up to date, and not time",
                "run without it",
            )
        if not self._situation.is_module:
            _check_targets(execution)
        pipeline, nodes = self.pipeline, self._situation.resource_settings.nodes
        if execution.is_local:
            # Without a total, Snakemake ignores the memory that each job asks for.
            pipeline.memory_mb = execution.memory_mb or int(this_machine.memory_mb() * _USABLE_MEMORY)
            pipeline.cores_in_all = min(pipeline.cores, os.cpu_count() or 1)
        elif nodes:
            pipeline.cores_in_all = min(pipeline.cores * nodes, _LARGEST_CLUSTER)
        if execution.is_run:
            snakemake_adapter.adjust(self._workflow, pipeline.memory_mb)
        if execution.is_dry and display.shown and not nodes:
            # A dry run forms groups of jobs, which is slow. The display shows none, and only a cluster,
            # for which `--jobs` is required, would use them.
            pipeline.group = None

    def _plan(self) -> dict[str, str]:
        """Returns, for each job, the hash of the params of all the jobs before it."""
        jobs = snakemake_adapter.jobs(self._workflow, self._namers)
        makers = {output: job for job in jobs for output in job.outputs}
        if unchecked := [name for job in jobs for name in job.inputs if name not in makers]:
            raise LlamakeError(
                f"{unchecked[0]} would be used without a check that it is up to date",
                "leave out --allowed-rules and --batch: a job whose result is stored costs next to nothing",
            )
        earlier: dict[str, str] = {}

        def digest_before(job: Planned) -> str:
            if job.name not in earlier:
                before = {makers[name].name: makers[name] for name in job.inputs}
                facts = [
                    [name, self._params[each.step], digest_before(each)] for name, each in before.items()
                ]
                earlier[job.name] = f"earlier_jobs {files.data_digest(facts)[:16]}"
            return earlier[job.name]

        params = {job.name: [job.name, *self._params[job.step], digest_before(job)] for job in jobs}
        with chdir(self._folder):
            forced = self._run.plan(jobs, params, self._execution)
        snakemake_adapter.require(self._workflow, jobs, forced)
        return earlier

    @or_exit
    def _start(self) -> None:
        if self._earlier_jobs is not None:
            unfinished = snakemake_adapter.unfinished(self._workflow)
            if slurm_job_name := snakemake_adapter.slurm_job_name(self._workflow):
                slurm_nodes.check(self._execution.submissions(unfinished))
            with chdir(self._folder):
                self._run.start(unfinished, slurm_job_name)
            self._is_under_way = self._execution.is_executing

    @or_exit
    def finish(self) -> None:
        if self._is_under_way:
            self._is_under_way = False
            with chdir(self._folder):
                self._run.finish(snakemake_adapter.unfinished(self._workflow))

    def pages(self) -> list[str]:
        """For `--report`: llamake's own page, which no rule makes, as a failed run needs it too."""
        is_wanted = "--report" in " ".join(sys.argv) and (self._folder / layout.PAGE).exists()
        return [str(layout.PAGE)] if is_wanted and not self._execution.is_run else []


def _check_targets(execution: Execution) -> None:
    """Snakemake would take a misspelt name for a file that no rule makes."""
    for target in map(str, execution.dag_settings.targets):
        if not ({"/", "."} & set(target) or execution.can_make(target)):
            hint = (
                "a glob goes in `--config presets=...`. "
                if "*" in target
                else did_you_mean(target.lower(), execution.rules)
            )
            raise LlamakeError(
                f'no preset or target is named "{target}"', f"{hint}`llamake presets` lists the presets"
            )
