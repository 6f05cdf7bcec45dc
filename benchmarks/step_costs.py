"""What each step costs with an empty cache: as measured in some runs, or as the steps most like it."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Step = dict[str, Any]

_DEVICE_CODE = re.compile(r"component/(cuda|rocm)-device-(\w+)-(\d+of\d+)")
_PLATFORM = re.compile(r"-?\b(x86_64|aarch64)-[a-z]+(-(musl|gnu[.\d]*))?")
_FLAVOUR = re.compile(r"-(\d+|gfx\w+|[k-z]{2}|[k-z]{5}|any)$")


def kind(name: str) -> str:
    """A step's name without its platform, and with a star for its CPU code or GPU architecture.

    ROCm's steps count as CUDA's, since they build the same files.
    """
    name = _DEVICE_CODE.sub("component/cuda-device", name)
    return _FLAVOUR.sub("-*", _PLATFORM.sub("", name)).replace("/-", "/").replace("rocm", "cuda")


def _words(name: str) -> set[str]:
    return set(re.split("[-/]", name))


def _built(reports: Iterable[Path]) -> dict[str, Step]:
    """Of several builds of one step, the dearest counts, since the others found files in a cache.

    A step that was only restored counts with the time that this saved.
    """
    steps = (step for path in reports for step in json.loads(path.read_bytes())["steps"])
    ranked = sorted(steps, key=lambda step: (not step["cached"], step["cpu_s"]))
    return {
        step["name"]: step | {"cpu_s": step["cpu_s"] + step["cached"] * step["saved_s"]} for step in ranked
    }


class Costs:
    def __init__(self, reports: Iterable[Path]) -> None:
        self.steps = _built(reports)
        self._kinds: dict[str, list[Step]] = defaultdict(list)
        self._device_code: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for name, step in self.steps.items():
            self._kinds[kind(name)].append(step)
            if found := _DEVICE_CODE.fullmatch(name):
                self._device_code[found[1], found[2]][found[3]] = step["cpu_s"]

    def most_alike(self, name: str) -> list[Step]:
        """The measured steps of this one's kind whose names share the most words with it."""
        if not (steps := self._kinds[kind(name)]):
            raise SystemExit(f"no report holds a step like {name}")
        shared = [len(_words(name) & _words(step["name"])) for step in steps]
        return [step for step, count in zip(steps, shared, strict=True) if count == max(shared)]

    def cpu_s(self, name: str) -> float:
        if name not in self.steps and (found := _DEVICE_CODE.fullmatch(name)):
            return self._of_device_code(*found.groups())
        return float(statistics.mean(step["cpu_s"] for step in self.most_alike(name)))

    def _of_device_code(self, backend: str, config: str, shard: str) -> float:
        """An architecture that was built whole shows how the cost is spread over the parts.

        An architecture of which no part was built counts as the measured one with the nearest number.
        """

        def number(config: str) -> int:
            return int(re.sub(r"\D", "", config))

        measured = [each for name, each in self._device_code if name == backend]
        whole = max(self._device_code.values(), key=lambda shards: (len(shards), sum(shards.values())))
        if not measured or shard not in whole:
            raise SystemExit(f"build one architecture's device code whole, and a part of one for {backend}")
        sample = self._device_code[
            backend, min(measured, key=lambda each: abs(number(each) - number(config)))
        ]
        return whole[shard] * sum(sample.values()) / sum(whole[each] for each in sample)
