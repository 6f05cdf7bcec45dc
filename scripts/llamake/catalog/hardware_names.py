"""Finds a CPU or a GPU by the name that a person, a driver or /proc/cpuinfo gives it."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field, RootModel

from llamake.base import documents, layout
from llamake.base.documents import Listed, Strict, Word, Words
from llamake.base.errors import LlamakeError
from llamake.hardware.platforms import ARCHS

NAMES = layout.WORKFLOW / "config" / "hardware.yaml"
PCI_NAMES = layout.WORKFLOW / "config" / "gpu_names.yaml"
MAX_CPUINFO_BYTES = 16 << 20

_MAX_NAME = 300
_MAKERS = {
    "nvidia": r"nvidia|geforce|tesla|quadro|titan|rtx|gtx|gt(?= ?\d{3})",
    "amd": "amd|ati|radeon|radv|instinct|rx|epyc|ryzen|threadripper",
    "intel": "intel|xeon|arc|iris",
    "apple": "apple",
    "amazon": "aws|amazon",
    "qualcomm": "qualcomm|snapdragon",
    "google": "google",
}
"""For each maker, the words in a name that point to it."""
_MAKER_OF_BACKEND = {"cuda": "nvidia", "rocm": "amd", "metal": "apple", "vulkan": "intel"}
_MAKER_OF_VENDOR = {"GenuineIntel": "intel", "AuthenticAMD": "amd", "Apple": "apple", "Nvidia": "nvidia"}
_CPU_SERIES = "xeon|epyc|ryzen|threadripper"
_GPU_SERIES = r"geforce|tesla|quadro|rtx|gtx|gt(?= ?\d{3})|radeon|instinct|rx"
_FILLERS = (
    "nvidia|amd|ati|intel|apple|aws|amazon|qualcomm|google|mesa|radv|corporation"
    "|[cg]pu|processor|graphics|series|generation|edition|blackwell|with|design"
)
_EDITIONS = (
    r"ti|super|xtx?|gre|laptop|mobile|max q|max|ultra|pro$|pro(?= [a-z]\d)|oem|embedded|workstation|server"
    r"|sff|[hv]f|pcie|sxm\d?|nvl|hbm\d?e?|lite hash rate|model b|rev \w+( \d+)?"
)
"""Words that tell the products of one chip apart."""
_MEMORY = re.compile(r"\b\d+ ?gb\b")
_OTHER_ARCHITECTURES = re.compile(r"risc.?v|ppc|power ?\d|s390|loong|armv7|i[3-6]86", re.IGNORECASE)

Names = Annotated[list[str], Listed]


class _Alias(Strict):
    like: Word
    names: Names
    also: Words = Field(default_factory=list)


class Table(Strict):
    cpus: list[_Alias]
    cpu_models: list[tuple[str, str]]
    arm_gpus: str
    gpus: dict[Word, dict[Word, Names]]
    chips: dict[Word, dict[Word, str]]


@dataclass(frozen=True)
class Cpu:
    name: str
    arch: str
    cpuinfo: str
    maker: str = ""


@dataclass(frozen=True)
class Gpu:
    name: str
    backend: str
    model: str
    """The backend's own name for the GPU's architecture, such as 89 or gfx1100."""

    @property
    def maker(self) -> str:
        return _MAKER_OF_BACKEND.get(self.backend, "")

    def goes_with(self, arch: str) -> bool:
        """Whether a machine with this GPU can have a CPU of that architecture."""
        return arch == "aarch64" or not re.search(rf"\b(?:{table().arm_gpus})\b", _normalised(self.name))


@cache
def table() -> Table:
    return documents.load(Table, NAMES)


@cache
def _normalised(name: str) -> str:
    """The name in lower case, without punctuation, and with one space between its words."""
    name = re.sub(r"\((r|tm)\)|[®™]|^\s*model name\s*:", " ", name.lower())
    return " ".join(re.findall(r"[a-z0-9]+", name))


@cache
def _word(pattern: str) -> re.Pattern[str]:
    """Matches the pattern as a whole word. The word may touch a number, as in RTX4090Ti."""
    return re.compile(f"(?<![a-z])(?:{pattern})(?![a-z])")


def key(name: str) -> str:
    """The key under which a name is looked up: the name without its maker, series and edition."""
    name = _MEMORY.sub("", _normalised(name)).replace("rpi", "raspberry pi")
    # Without these two rewrites, the names would match earlier GPUs: the Quadro RTX 5000 and the GTX TITAN.
    name = re.sub(r"rtx ?(?=\d+ blackwell)", "rtx pro ", name).replace("titan rtx", "titanrtx")
    for pattern in (f"{_FILLERS}|{_CPU_SERIES}|{_GPU_SERIES}", _EDITIONS):
        name = " ".join(_word(pattern).sub(" ", name).split())
    return name.replace(" ", "")


@cache
def _makers(name: str) -> frozenset[str]:
    return frozenset(maker for maker, pattern in _MAKERS.items() if _word(pattern).search(_normalised(name)))


def _cpus() -> Iterator[Cpu]:
    from archspec.cpu import TARGETS

    def cpu(name: str, like: str, also: Sequence[str] = ()) -> Cpu:
        model = TARGETS[like]
        maker = min(_makers(name), default=_MAKER_OF_VENDOR.get(model.vendor, ""))
        return Cpu(name, model.family.name, f"flags: {' '.join([*model.features, *also])}", maker)

    yield from (cpu(name, name) for name, model in TARGETS.items() if model.family.name in ARCHS)
    yield from (cpu(name, alias.like, alias.also) for alias in table().cpus for name in alias.names)


@cache
def _known() -> dict[str, dict[str, Cpu | Gpu]]:
    """Every known CPU and GPU, by key and then by maker. If two have both in common, the later wins."""
    listed = documents.load(RootModel[dict[Word, dict[Word, Names]]], PCI_NAMES).root
    parts: list[Cpu | Gpu] = list(_cpus())
    for backend, models in [*listed.items(), *table().gpus.items()]:
        for model, names in models.items():
            own_name = f"sm_{model}" if model.isdecimal() else model
            parts += [Gpu(name, backend, model) for name in (own_name, *names)]
    found: dict[str, dict[str, Cpu | Gpu]] = defaultdict(dict)
    for part in parts:
        found[key(part.name)][part.maker] = part
    return dict(found)


def _may_be(part: Cpu | Gpu, text: str) -> bool:
    """Whether the text could mean this part: it names no other maker, and does not mix up CPU and GPU."""
    other_series = _GPU_SERIES if isinstance(part, Cpu) else _CPU_SERIES
    return _makers(text) <= {part.maker} and not _word(other_series).search(_normalised(text))


def _by_name(name: str, text: str) -> Cpu | Gpu | None:
    parts = [part for part in _known().get(key(name), {}).values() if _may_be(part, text)]
    # "M4" is the whole name of Apple's chip, and only a part of the name "Tesla M4".
    parts = [part for part in parts if not _makers(part.name)] or parts
    if parts[1:]:
        raise LlamakeError(
            f'"{text}" could be {" or ".join(part.name for part in parts)}', "name its maker too"
        )
    return parts[0] if parts else None


def _by_model_number(text: str) -> Cpu | Gpu | None:
    for pattern, family in table().cpu_models:
        if re.search(rf"\b(?:{pattern})\b", _normalised(text)):
            return _by_name(family, family)
    return None


def by_chip(text: str, backend: str) -> Gpu | None:
    """Find a GPU by the name of its chip, such as AD102 or Navi 31, which pci.ids, lspci and Mesa print."""
    for model, pattern in table().chips.get(backend, {}).items():
        if re.search(rf"\b(?:{pattern})\b", _normalised(text)):
            return Gpu(text, backend, model)
    return None


def _by_description(text: str) -> Cpu | Gpu | None:
    """Find a part by a driver's description, whose remarks in brackets may name the family or the chip."""
    chips = (by_chip(text, backend) for backend in table().chips if _makers(text))
    names = (_by_name(name, text) for name in re.split(r"[][(),/]", re.sub(r"(?i)\((r|tm)\)", " ", text)))
    return (
        _by_model_number(text)
        or next(filter(None, names), None)
        or next((chip for chip in chips if chip and _may_be(chip, text)), None)
    )


def find(text: str) -> Cpu | Gpu:
    """Find a CPU or GPU by its name, or a CPU by the path of a copy of its /proc/cpuinfo."""
    name = text.strip()[:_MAX_NAME]
    part = _by_name(name, name)
    if not part and os.path.isfile(text):  # noqa: PTH113 - Path.is_file raises on a long text.
        return _from_cpuinfo(Path(text))
    if part := part or _by_description(name):
        return replace(part, name=name)
    if _OTHER_ARCHITECTURES.search(name):
        raise LlamakeError(f'llamake cannot build for "{name}"', f"it builds for {' and '.join(ARCHS)} alone")
    possible = {
        each: part.name for each, parts in _known().items() for part in parts.values() if _may_be(part, name)
    }
    nearest = [possible[each] for each in difflib.get_close_matches(key(name), possible, cutoff=0.4)]
    raise LlamakeError(
        f'llamake knows no CPU or GPU "{name}", and no file has that name',
        (f"the nearest are {', '.join(nearest)}. " if nearest else "")
        + 'Name a CPU by its family, such as "Zen 4", or give a copy of its /proc/cpuinfo',
    )


def _from_cpuinfo(path: Path) -> Cpu:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_CPUINFO_BYTES)
    for arch, sign in (("x86_64", r"^flags\s*:.*\blm\b"), ("aarch64", r"^Features\s*:.*\basimd\b")):
        if re.search(sign, text, re.MULTILINE):
            return Cpu(str(path), arch, text)
    raise LlamakeError(
        f"{path} is no cpuinfo of an {' or '.join(ARCHS)} CPU, and llamake builds for no other",
        "give a whole copy of that machine's /proc/cpuinfo, in UTF-8",
    )
