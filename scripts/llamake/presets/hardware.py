"""CPUs and GPUs by the names that people use, and which presets serve them."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field

from llamake.base import documents, layout, words
from llamake.base.documents import Listed, Strict, Word, Words
from llamake.base.errors import LlamakeError
from llamake.matrix import host
from llamake.matrix.platforms import ARCHS, SYSTEMS
from llamake.matrix.preset import ANY, Preset
from llamake.presets.catalog import Catalog

NAMES = layout.WORKFLOW / "config" / "hardware.yaml"
MAX_CPUINFO_BYTES = 16 << 20

_MAKERS = re.compile(
    r"nvidia|geforce|tesla|rtx|gtx|amd|radeon|instinct|epyc|intel|xeon|apple|aws|amazon|qualcomm|google|\brx"
    r"|\((r|tm)\)|\b([cg]pu|generation|blackwell)\b"
)
# Editions of one chip.
_EDITIONS = re.compile(
    r"\b\d+ ?gb\b|(ti|super|xtx?|gre|laptop|pcie|sxm\d?|nvl|hbm\d?e?|max|pro|ultra|model b|\W)+$"
)
_OTHER_ARCHITECTURES = re.compile(r"risc.?v|ppc|power ?\d|s390|loong|armv7|i[3-6]86", re.IGNORECASE)

Names = Annotated[list[str], Listed]


class _Alias(Strict):
    like: Word
    names: Names
    also: Words = Field(default_factory=list)


class _Table(Strict):
    cpus: list[_Alias]
    gpus: dict[Word, dict[Word, Names]]


@dataclass(frozen=True)
class Cpu:
    name: str
    arch: str
    cpuinfo: str


@dataclass(frozen=True)
class Gpu:
    name: str
    backend: str
    model: str
    """What the backend calls it."""


@dataclass
class Advice:
    title: str
    presets: dict[str, str]
    """Why each one suits, by its name. The one to take comes first."""
    notes: list[str]


def _key(name: str) -> str:
    name = _MAKERS.sub(" ", name.lower()).replace("rpi", "raspberry pi")
    while (shorter := _EDITIONS.sub("", name)) != name:
        name = shorter
    return re.sub(r"[\W_]", "", name)


@cache
def known() -> dict[str, Cpu | Gpu]:
    from archspec.cpu import TARGETS

    def cpu(name: str, like: str, also: Sequence[str] = ()) -> Cpu:
        return Cpu(name, TARGETS[like].family.name, f"flags: {' '.join([*TARGETS[like].features, *also])}")

    table = documents.load(_Table, NAMES)
    found: list[Cpu | Gpu] = [
        cpu(name, name) for name, target in TARGETS.items() if target.family.name in ARCHS
    ]
    found += [cpu(name, alias.like, alias.also) for alias in table.cpus for name in alias.names]
    for backend, models in table.gpus.items():
        for model, names in models.items():
            found += [
                Gpu(name, backend, model) for name in (f"sm_{model}" if model.isdecimal() else model, *names)
            ]
    return {_key(each.name): each for each in found}


def find(text: str) -> Cpu | Gpu:
    """By a name, or by the path of a copy of /proc/cpuinfo."""
    if each := known().get(_key(text)):
        return replace(each, name=text.strip())
    if Path(text).is_file():
        return _from_cpuinfo(Path(text))
    if _OTHER_ARCHITECTURES.search(text):
        raise LlamakeError(f'llamake cannot build for "{text}"', f"it builds for {' and '.join(ARCHS)} alone")
    nearest = [known()[key].name for key in difflib.get_close_matches(_key(text), known(), cutoff=0.4)]
    raise LlamakeError(
        f'llamake knows no CPU or GPU "{text}", and no file has that name',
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


def advise(machine: Cpu | Gpu, catalog: Catalog) -> Advice:
    return _for_cpu(machine, catalog) if isinstance(machine, Cpu) else _for_gpu(machine, catalog)


def _for_cpu(cpu: Cpu, catalog: Catalog) -> Advice:
    lattice = catalog.lattices[cpu.arch]
    features = host.features_in(lattice, cpu.cpuinfo)
    variant = next(code for code in lattice.variants if lattice.points[code] <= features)
    reasons = {
        ANY: f"runs on every CPU; here it picks {variant}",
        lattice.best_fit(features): "the closest fit",
    }
    presets = {
        preset.name: why
        for config, why in reasons.items()
        for preset in catalog.presets.values()
        if (preset.arch, preset.config) == (cpu.arch, config) and not catalog.backend(preset).option
    }
    return Advice(
        f"{cpu.name}: {cpu.arch} with {' '.join(lattice.ordered(features)) or 'no feature'}", presets, []
    )


def _for_gpu(gpu: Gpu, catalog: Catalog) -> Advice:
    presets, notes = {}, []
    own = catalog.backends.get(gpu.backend)
    if own and own.per_config:
        if config := own.config_for(gpu.model):
            group = (p for p in catalog.presets.values() if (p.backend, p.config) == (own.name, config))
            presets = {preset.name: own.title for preset in group}
            systems = " and ".join(SYSTEMS[os].title for os in own.systems)
            notes.append(f"llamake builds {own.title} for {systems} alone")
        else:
            notes.append(f"llamake has no {own.title} preset for it")
    for preset in catalog.presets.values():
        backend = catalog.backend(preset)
        if preset.config == ANY and backend.option and not (own and own.is_the_only_way):
            presets[preset.name] = f"{backend.title}, which needs only the GPU's driver"
    return Advice(f"{gpu.name}: {f'sm_{gpu.model}' if gpu.model.isdecimal() else gpu.model}", presets, notes)


def served(presets: Sequence[Preset], catalog: Catalog) -> str:
    """The machines that presets of one platform and backend run on."""
    first, backend = presets[0], catalog.backend(presets[0])
    system = f"{first.arch} {first.platform.system.title}"
    if backend.per_config:
        configs = {preset.config for preset in presets}
        gpus = (each for each in known().values() if isinstance(each, Gpu) and each.backend == backend.name)
        names = [
            gpu.name
            for gpu in gpus
            if backend.config_for(gpu.model) in configs and _key(gpu.model) not in gpu.name.lower()
        ]
        return f"{system} with {words.some(names[::-1]) or 'a GPU of that kind'}"
    poorest = min((preset.features for preset in presets), key=len)
    cpus = (
        f"a CPU that has {' '.join(catalog.lattices[first.arch].ordered(poorest))}" if poorest else "any CPU"
    )
    return f"{system} with {cpus}" + (f", and a GPU with a {backend.title} driver" if backend.option else "")


def left_out(presets: Sequence[Preset], catalog: Catalog) -> Iterator[str]:
    """The machines that none of these presets serves, and the backends that they lack."""
    platforms = dict.fromkeys(preset.platform for preset in presets)
    for platform in platforms:
        own = [preset for preset in presets if preset.platform == platform]
        plain = [preset for preset in own if not catalog.backend(preset).option]
        if not plain and platform.system.format != "Mach-O":
            yield f"{platform} without a GPU driver"
        if all(preset.features for preset in plain or own):
            yield f"{platform} with an older CPU"
    every = dict.fromkeys(preset.platform for preset in catalog.presets.values())
    if others := [str(platform) for platform in every if platform not in platforms]:
        yield ", ".join(others)
    present = {preset.backend for preset in presets}
    if lacking := [
        each.title for each in catalog.backends.values() if each.option and each.name not in present
    ]:
        yield f"no binary has {' or '.join(lacking)}"
    yield "`llamake presets --for NAME` names what a machine needs"
