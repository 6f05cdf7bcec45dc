"""What each step is expected to cost, and from that, how far a run has come."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from llamake.backends.components import Kind
from llamake.base import layout
from llamake.config import Config
from llamake.scheduling import fetching, sizing
from llamake.scheduling.pipeline import Pipeline
from llamake.store.local import DOWNLOADS
from llamake.tools import envs
from llamake.tools.toolbox import Tools

RESTORING_S = 2
_TRUSTED_S = 200
"""After steps of this much expected cost, this machine's own pace counts as much as the table's."""
_LEAST_LEFT = 0.05
"""The part of its cost that a step is still given once it is overdue."""


@dataclass(frozen=True)
class Estimate:
    cpu_s: float
    work_mb: int = 0
    """What it leaves in the working directory."""
    cache_mb: int = 0
    download_mb: int = 0


# Rounded from the cold run of docs/contributing/costs.md.
OF_STEPS = {
    "source": Estimate(10, 125, 75, 75),
    "tls": Estimate(10, 300, 60, 60),
    "ui": Estimate(160, 10, 10, 200),
    "runtime": Estimate(55, 25, 10),
    "variants": Estimate(20),
    "ggml_shaders": Estimate(50, 45, 15),
    "pack_shaders": Estimate(20, 6, 6),
    "smoke_shaders": Estimate(8),
    "link": Estimate(2, 25, 8),
    "audit_binary": Estimate(2),
    "pack": Estimate(8, 8, 8),
    "helper": Estimate(3),
    "smoke_device": Estimate(10),
    "smoke_binary": Estimate(20),
    "packages": Estimate(10, 100),
}
WITH_VENDOR_LIBRARIES = {"link": Estimate(20, 900, 500), "pack": Estimate(700, 450, 450)}
_COMPONENT_MB = {
    Kind.CORE: 40,
    Kind.CPU: 3,
    Kind.LIBRARY: 50,
    Kind.HOST: 50,
    Kind.DEVICE: 5,
    Kind.OVERLAY: 1,
    Kind.PRODUCT: 1,
    Kind.PROBE: 0,
}


def of(step: str, pipeline: Pipeline, config: Config) -> Estimate:
    """For a step that finds nothing in the store. `step` is its name in reports/run.json."""
    kind, _, name = step.partition("/")
    if kind == "component":
        part = pipeline.components[name]
        return Estimate(sizing.cost(part).cpu_s, _COMPONENT_MB[part.kind], _COMPONENT_MB[part.kind] // 2)
    if kind == "tools":
        return _of_installing(name, Tools(config.cache))
    if kind == "fetch":
        return _of_fetching(pipeline, config)
    if kind == "source" and (config.source.folder or layout.SOURCE_INDEX.exists()):
        return Estimate(RESTORING_S)
    if (
        kind == "source"
        and config.source.sha256
        and (config.cache / DOWNLOADS / config.source.sha256).exists()
    ):
        return replace(OF_STEPS[kind], cache_mb=0, download_mb=0)
    if kind == "reproduce":
        parts = pipeline.catalog.components_of(pipeline.selected)
        return Estimate(sum(sizing.cost(part).cpu_s for part in parts))
    if kind in WITH_VENDOR_LIBRARIES:
        preset = pipeline.catalog[name]
        if pipeline.catalog.backend(preset).links_vendor_libraries(preset):
            return WITH_VENDOR_LIBRARIES[kind]
    return OF_STEPS.get(kind, Estimate(1))


def _of_installing(name: str, tools: Tools) -> Estimate:
    env = next(env for env in envs.environments() if env.name == name)
    if tools.is_installed(env):
        return Estimate(1)
    return Estimate(2 + env.disk_mb / 50, 0, env.disk_mb, _download_mb(env, tools))


def _of_fetching(pipeline: Pipeline, config: Config) -> Estimate:
    tools = Tools(config.cache, config.tools)
    wanted = fetching.environments(
        pipeline.selected, pipeline.catalog, tools, ui=config.ui, packages=config.packages
    )
    total_mb = sum(_download_mb(env, tools) for env in wanted)
    return Estimate(1 + total_mb / 10, 0, total_mb, total_mb)


def _download_mb(env: envs.Env, tools: Tools) -> int:
    return 0 if tools.has_packages(env) else env.download_mb


class Forecast:
    """The time that a run still needs. It learns this machine's pace from the steps that have ended."""

    def __init__(self, costs: Mapping[str, float], cores: int, now: float) -> None:
        self._waiting, self._cores, self._origin = dict(costs), cores, now
        self.running: dict[str, tuple[float, int]] = {}
        """When each step began, and on how many threads."""
        self._expected_s = self._spent_s = float(_TRUSTED_S)
        self._share = 0.0

    def begin(self, step: str, threads: int, now: float) -> None:
        self.running[step] = now, threads

    def end(self, step: str, now: float, *, was_built: bool) -> float:
        """Returns how long it took."""
        began, threads = self.running.pop(step, (now, 1))
        cost = self._waiting.pop(step, 0)
        if was_built:
            self._expected_s += cost
            self._spent_s += (now - began) * threads
        return now - began

    def seconds_left(self, now: float) -> float:
        pace, total, longest = self._spent_s / self._expected_s, 0.0, 0.0
        for step, cost in self._waiting.items():
            began, threads = self.running.get(step, (now, min(self._cores, sizing.MOST_THREADS)))
            left = max(pace * cost - (now - began) * threads, _LEAST_LEFT * pace * cost)
            total, longest = total + left, max(longest, left / threads)
        return max(total / self._cores, longest)

    def share(self, now: float) -> float:
        """The part of the run's time that has gone. It never falls."""
        gone = now - self._origin
        self._share = max(self._share, gone / ((gone + self.seconds_left(now)) or 1))
        return self._share
