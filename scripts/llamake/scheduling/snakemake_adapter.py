"""All that llamake takes from within Snakemake, whose public interface lacks it. No method is replaced."""

import logging
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import Any

from llamake.scheduling.facts import Execution, Planned, Situation


def situation(workflow: Any) -> Situation:
    return Situation(
        is_submitting=workflow.is_main_process,
        is_module=bool(workflow.modifier.parent_modifier),
        uses_storage=bool(workflow.storage_settings.default_storage_provider),
        folder=Path(workflow.modifier.path_modifier.replace_prefix("")),
        origin=Path(workflow.workdir_init),
        config_settings=workflow.config_settings,
        resource_settings=workflow.resource_settings,
    )


def execution(workflow: Any) -> Execution:
    return Execution(
        is_run=workflow.executor_plugin is not None,
        is_dry=workflow.dryrun or workflow.output_settings.dryrun,
        only_touches=workflow.touch,
        is_local=workflow.local_exec,
        memory_mb=getattr(workflow.global_resources.get("mem_mb"), "value", None),
        rules=[rule.name for rule in workflow.rules if not rule.has_wildcards()],
        can_make=lambda name: (
            workflow.is_rule(name) or any(rule.is_producer(name) for rule in workflow.rules)
        ),
        group_of=workflow.dag.get_job_group,
        dag_settings=workflow.dag_settings,
    )


def adjust(workflow: Any, memory_mb: int | None) -> None:
    # Without new records, Snakemake would compare a later run's params with those of an earlier one.
    workflow.execution_settings.keep_metadata = True
    if memory_mb:
        workflow.register_resource("mem_mb", memory_mb)
    # No flag disables the default of 100 job starts a second, whose timers can use up a whole core.
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduling_settings.max_jobs_per_timespan = None


def call_when_ready(workflow: Any, **callbacks: Callable[[], None]) -> None:
    """Call each function once the workflow has the attribute of its name. `onstart` skips modules."""

    def on_message(_: logging.LogRecord) -> bool:
        for name in [name for name in callbacks if getattr(workflow, name) is not None]:
            callbacks.pop(name)()
        return True

    logging.getLogger("snakemake.logging").addFilter(on_message)


def jobs(workflow: Any, namers: Container[object]) -> list[Planned]:
    """The jobs of those rules whose param `job` is one of these functions."""
    ours = [job for job in workflow.dag.jobs if job.rule.params.get("job") in namers]
    recorded = workflow.persistence.params
    return [Planned.of(job, job.rule.params.job(job.wildcards), recorded(job.output[0])) for job in ours]


def require(workflow: Any, wanted: Iterable[Planned], forced: Iterable[Planned]) -> None:
    """Have each missing output of the `wanted` jobs made again, and have the `forced` jobs run."""
    workflow.dag.targetjobs.update(job.handle for job in wanted)
    workflow.dag.forcefiles.update(name for job in forced for name in job.handle.output)


def unfinished(workflow: Any) -> set[object]:
    return set(workflow.dag.needrun_jobs())


def slurm_job_name(workflow: Any) -> str | None:
    return getattr(workflow.scheduler._executor, "run_uuid", None)
