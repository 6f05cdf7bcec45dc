"""What Snakemake knows of a run, as plain data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llamake.base import layout


@dataclass(frozen=True)
class Situation:
    """What is known while the Snakefile is read."""

    is_submitting: bool
    """False where Snakemake reads the Snakefile again to run a job, as on a node of a cluster."""
    is_module: bool
    uses_storage: bool
    """Whether jobs exchange their files through a storage plugin."""
    folder: Path
    """llamake's working directory within Snakemake's. It is the `prefix` of a module."""
    origin: Path
    """The folder in which the command was given."""
    config_settings: Any
    resource_settings: Any
    """These two, and `dag_settings` below, are the objects of those names in Snakemake's public API."""


@dataclass(frozen=True)
class Execution:
    """What is known once Snakemake begins to list the jobs."""

    is_run: bool
    """False for `--report`, `--summary` and the like."""
    is_dry: bool
    only_touches: bool
    is_local: bool
    memory_mb: int | None
    """The total that the user gave."""
    rules: list[str]
    """The names of those that can be targets."""
    can_make: Callable[[str], bool]
    group_of: Callable[[Any], Any]
    """For Snakemake's object of a job, that of the group with which a cluster runs it, or None."""
    dag_settings: Any

    @property
    def is_executing(self) -> bool:
        return self.is_run and not self.is_dry

    @property
    def compares_params(self) -> bool:
        return any(trigger.name == "PARAMS" for trigger in self.dag_settings.rerun_triggers)

    def submissions(self, handles: Iterable[Any]) -> list[dict[str, Any]]:
        """The resources of each of these jobs, or of its group, that will be handed to a cluster."""
        sent = {self.group_of(job) or job for job in handles if not job.is_local}
        return [dict(each.resources.items()) for each in sent]


@dataclass(frozen=True)
class Planned:
    """One of llamake's jobs. Its paths are relative to llamake's working directory."""

    name: str
    """As in reports/run.json: its step, and that step's arguments, joined by `/`."""
    log: str
    inputs: list[str]
    outputs: list[str]
    recorded_params: list[str] | None = None
    """The `repr` of each param with which Snakemake last ran it."""
    is_local: bool = True
    handle: Any = None
    """Snakemake's own object for it."""

    @classmethod
    def of(cls, job: Any, name: str, recorded_params: list[str] | None) -> "Planned":
        start = len(prefix_of(job.log[0]))
        (log,), inputs, outputs = (
            [str(path)[start:] for path in each] for each in (job.log, job.input, job.output)
        )
        return cls(name, log, inputs, outputs, recorded_params, job.is_local, job)

    def times_in_storage(self) -> dict[str, float]:
        """When each output was written, by its address. This asks the storage plugin, if there is one."""
        stored = (name.storage_object for name in self.handle.output if name.is_storage)
        return {each.query: each.mtime() for each in stored if each.exists()}

    @property
    def step(self) -> str:
        return self.name.partition("/")[0]


def prefix_of(log: str) -> str:
    """What a module's `prefix` and a storage plugin put before each path of the job that has this log."""
    return str(log).rpartition(f"{layout.LOGS}/")[0]
