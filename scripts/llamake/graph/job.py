"""One job of the workflow: its config, its tools, its way through the store, and its record."""

import json
import logging
import resource
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from llamake.base import files, layout
from llamake.cache import keys
from llamake.cache.store import Store
from llamake.graph.config import Config
from llamake.presets.catalog import Catalog
from llamake.tooling.tools import Tools

log = logging.getLogger(__name__)


def cpu_seconds() -> float:
    """Of this process and of the children that have ended."""
    return sum(usage.ru_utime + usage.ru_stime for usage in _usages())


def _usages() -> list[resource.struct_rusage]:
    return [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]


class Job:
    def __init__(self, name: str, threads: int = 1) -> None:
        self.name = name
        self.threads = threads
        self._start = time.time()
        self._hits: list[bool] = []
        self._saved_s = 0.0
        self._parallel_s = 0.0
        self._parts_s: list[float] = []
        self._changed: list[str] = []
        self._counts: dict[str, int] = {}

    @cached_property
    def run(self) -> dict[str, Any]:
        """What the submitting machine decided for this run (see request.py)."""
        return dict(json.loads(layout.RUN.read_bytes()))

    @cached_property
    def config(self) -> Config:
        return Config.model_validate(self.run["config"])

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog.load(self.config.lattice, self.config.backends)

    @cached_property
    def tools(self) -> Tools:
        return Tools(self.config.cache, self.config.tools, self.run["tools"])

    @cached_property
    def store(self) -> Store:
        return Store(self.config.cache)

    def cached(
        self, build: Callable[[], object], inputs: Mapping[str, object], outputs: Mapping[str, Path]
    ) -> None:
        """Restore `outputs` from the store, or else call `build`, which writes them, and store them.

        `inputs` is all that decides the result, as plain data; a Path stands for that file's content.
        The code of `build`'s module, and of what that imports, is added.
        """
        described = self.describe(build, inputs)
        if not self.restore(described, outputs):
            start = cpu_seconds()
            build()
            self.save(described, outputs, cpu_seconds() - start)

    def describe(self, build: Callable[..., object], inputs: Mapping[str, object]) -> dict[str, object]:
        hashed = {
            name: files.file_digest(value) if isinstance(value, Path) else value
            for name, value in inputs.items()
        }
        return hashed | {"code": keys.code(build.__module__)}

    def restore(self, described: Mapping[str, object], outputs: Mapping[str, Path]) -> bool:
        entry = self.store.restore(keys.key(described), outputs)
        if entry:
            self.report(described, cached=True, saved_s=entry.cpu_s)
        return entry is not None

    def save(self, described: Mapping[str, object], outputs: Mapping[str, Path], cpu_s: float) -> None:
        self.store.save(keys.key(described), outputs, cpu_s)
        self.report(described, cached=False)

    def report(self, described: Mapping[str, object], *, cached: bool, saved_s: float = 0) -> None:
        """Note a result for the record, with the inputs that differ from this job's last time."""
        path = layout.BUILD / "inputs" / f"{self.name}.{len(self._hits)}.json"
        now = dict(_flatten(described))
        if not cached and path.exists():
            before = json.loads(path.read_bytes())
            self._changed += sorted(
                name for name in now.keys() | before.keys() if now.get(name) != before.get(name)
            )
        files.write(path, json.dumps(now))
        self._hits.append(cached)
        self._saved_s += saved_s

    def count(self, **counts: int) -> None:
        """Note how many parts of this job were compiled, reused or the like."""
        self._counts |= counts

    def spread(self, cpu_s: float, durations: list[float]) -> None:
        """Note work that ran as parts side by side. More threads shorten all of it but the longest part."""
        if total := sum(durations):
            self._parallel_s += cpu_s * (1 - max(durations) / total)
            self._parts_s += (round(cpu_s * duration / total, 3) for duration in durations)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder beside `build/source`, removed afterwards, or after a kill by the next run."""
        folder = (layout.BUILD / f"{layout.SCRATCH_PREFIX}{uuid.uuid4().hex[:12]}").absolute()
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def record(self, error: str = "") -> None:
        """Write this job's part of `reports/run.json`."""
        if not (self._hits or error):
            return
        rss_unit = 1 << (20 if sys.platform == "darwin" else 10)
        step = {
            "name": self.name,
            "cached": all(self._hits) and not error,
            "cpu_s": round(cpu_seconds(), 2),
            "parallel_s": round(self._parallel_s, 2),
            "parts_s": self._parts_s,
            "max_rss_mb": round(max(usage.ru_maxrss for usage in _usages()) / rss_unit),
            "threads": self.threads,
            "start": round(self._start, 2),
            "end": round(time.time(), 2),
            "saved_s": round(self._saved_s, 2),
            "changed": self._changed,
            "counts": self._counts,
            "error": error,
        }
        files.write_json(layout.JOURNAL / f"{self.name}.json", step)


def _flatten(inputs: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in inputs.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}: ")
        else:
            yield prefix + name, files.data_digest(value)[:16]
