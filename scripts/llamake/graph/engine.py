"""The one module that reaches into Snakemake, for what its public interface does not offer.

tests/pipeline/test_engine.py fails if one of these has changed, so run it before raising the pin.
"""

import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from llamake.base import process, secrets
from llamake.base.errors import LlamakeError, did_you_mean
from llamake.graph import config
from llamake.graph.pipeline import Pipeline, or_exit
from llamake.graph.receipts import Planned
from llamake.graph.runs import Run
from llamake.matrix import host

_DEFAULT_RATE_LIMIT = (100, 1)
"""Jobs, and seconds. No option turns it off."""
_USABLE_MEMORY = 0.9
"""The rest is left to the system, and to Snakemake itself."""


def shell_prefix() -> str:
    """Defines `llamake` for a rule's command. Its braces are doubled, as commands are format strings."""
    function = f'llamake() {{ {shlex.join(process.LLAMAKE)} "$@"; }}; '
    return function.replace("{", "{{").replace("}", "}}")


class Engine:
    @or_exit
    def __init__(self, workflow: Any, parsed: dict[str, Any]) -> None:
        self._workflow = workflow
        if not workflow.is_main_process:
            self.pipeline = Pipeline(None)
            return
        # Snakemake writes its command line to its log, and repeats `--config` in each cluster job's.
        sys.argv[:] = map(secrets.public, sys.argv)
        settings = workflow.config_settings
        pairs, settings.config_args = settings.config_args or [], []
        self.pipeline = Pipeline(config.as_written(parsed, settings.configfiles, pairs))
        self._run = Run(self.pipeline)
        self._build_dag, workflow._build_dag = workflow._build_dag, self._plan

    @or_exit
    def _plan(self) -> None:
        """Snakemake has no hook between listing the jobs and judging them, nor in a dry or idle run."""
        workflow, dag = self._workflow, self._workflow.dag
        executing = workflow.executor_plugin is not None and not workflow.dryrun
        if workflow.touch:
            raise LlamakeError(
                "--touch has no effect here: content decides what is up to date, and not time",
                "run without it",
            )
        self._check_targets()
        if workflow.local_exec:
            self._cap_memory()
        judge_by_times = dag.update_needrun

        async def judge(**options: Any) -> None:
            del dag.update_needrun
            for job in self._run.judge(_planned(dag.jobs), executing=executing):
                # Snakemake finds a missing output by itself, and gives that as the reason.
                dag.forcefiles.update(name for name in job.outputs if Path(name).exists())
            await judge_by_times(**options)

        dag.update_needrun = judge
        self._build_dag()
        due = _planned(dag.needrun_jobs())
        if executing:
            self._run.start(due)
        if not (executing and due):
            self._run.say_skipped()

    def _check_targets(self) -> None:
        rules = [rule.name for rule in self._workflow.rules if not rule.has_wildcards()]
        for target in map(str, self._workflow.dag_settings.targets):
            if not self._workflow.is_rule(target) and not {"/", "."} & set(target):
                hint = (
                    "a glob goes in `--config presets=...`. "
                    if "*" in target
                    else did_you_mean(target.lower(), rules)
                )
                raise LlamakeError(
                    f'no preset or target is named "{target}"',
                    f"{hint}`presets` lists the presets in PRESETS.md",
                )

    def _cap_memory(self) -> None:
        """Without a total, Snakemake ignores what each job asks for."""
        given = self._workflow.global_resources.get("mem_mb")
        self.pipeline.memory_mb = (given and given.value) or int(host.memory_mb() * _USABLE_MEMORY)
        self._workflow.register_resource("mem_mb", self.pipeline.memory_mb)

    def forget_rules(self, names: Iterable[str]) -> None:
        """Snakemake adds a global for each rule, and copies all globals for each job. That is quadratic."""
        for name in names:
            self._workflow.globals.pop(f"__{name}", None)

    @or_exit
    def start(self) -> None:
        # Not earlier: until its jobs start, Snakemake trusts its own list of the files that exist.
        self._run.withdraw_manifest()
        self._drop_default_rate_limit()

    def _drop_default_rate_limit(self) -> None:
        """Under a rate limit, each finished job leaves a timer that wakes the scheduler every second.

        That cost grows with the jobs, up to a whole core. A limit that the user chose stays.
        """
        scheduler = self._workflow.scheduler
        limiter = scheduler.job_rate_limiter
        if limiter and (limiter.max_jobs, limiter.timespan) == _DEFAULT_RATE_LIMIT:
            scheduler.job_rate_limiter = None

    @or_exit
    def finish(self, *, succeeded: bool) -> None:
        self._run.finish(succeeded=succeeded)


def _planned(jobs: Iterable[Any]) -> list[Planned]:
    """A target that only gathers others has no log, and nothing to judge."""
    return [
        Planned(str(job.log[0]), sorted(set(map(str, job.input))), list(map(str, job.output)))
        for job in jobs
        if job.log
    ]
