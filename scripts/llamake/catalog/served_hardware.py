"""Which presets serve a CPU or a GPU, and which machines a selection of presets serves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from llamake.base import words
from llamake.catalog import hardware_names
from llamake.catalog.all_presets import Catalog
from llamake.catalog.hardware_names import Cpu, Gpu
from llamake.hardware import this_machine
from llamake.hardware.platforms import SYSTEMS
from llamake.hardware.preset import ANY, Preset


@dataclass
class Advice:
    title: str
    presets: dict[str, str]
    """Why each preset suits the hardware, by the preset's name. The best choice comes first."""
    notes: list[str]


def advise(machine: Cpu | Gpu, catalog: Catalog) -> Advice:
    return _for_cpu(machine, catalog) if isinstance(machine, Cpu) else _for_gpu(machine, catalog)


def _for_cpu(cpu: Cpu, catalog: Catalog) -> Advice:
    lattice = catalog.lattices[cpu.arch]
    features = this_machine.features_in(lattice, cpu.cpuinfo)
    variant = next(code for code in lattice.variants if lattice.points[code] <= features)
    reasons = {
        ANY: f"runs on every CPU; here it picks {variant}",
        lattice.best_fit(features): "the closest fit",
    }
    presets = {
        preset.name: why
        for config, why in reasons.items()
        for preset in catalog.presets.values()
        if (preset.arch, preset.config) == (cpu.arch, config) and not catalog.backend(preset).needs_gpu
    }
    return Advice(
        f"{cpu.name}: {cpu.arch} with {' '.join(lattice.ordered(features)) or 'no feature'}", presets, []
    )


def _for_gpu(gpu: Gpu, catalog: Catalog) -> Advice:
    presets, notes = {}, []
    own = catalog.backends.get(gpu.backend)
    possible = [preset for preset in catalog.presets.values() if gpu.goes_with(preset.arch)]
    if own and own.configs_name_gpus:
        if group := [p for p in possible if p.backend == own.name and own.suits(p, gpu.model)]:
            presets = {preset.name: own.title for preset in group if preset.config != ANY}
            presets |= {p.name: f"{own.title}, for other GPUs too" for p in group if p.config == ANY}
            systems = " and ".join(SYSTEMS[os].title for os in own.systems)
            notes.append(f"llamake builds {own.title} for {systems} alone")
        else:
            notes.append(f"llamake has no {own.title} preset for it")
    has_vulkan_fallback = gpu.maker != "apple"
    for preset in possible:
        backend = catalog.backend(preset)
        if (
            preset.config == ANY
            and backend.needs_gpu
            and not backend.configs_name_gpus
            and has_vulkan_fallback
        ):
            presets[preset.name] = f"{backend.title}, which needs only the GPU's driver"
    return Advice(f"{gpu.name}: {f'sm_{gpu.model}' if gpu.model.isdecimal() else gpu.model}", presets, notes)


def served(presets: Sequence[Preset], catalog: Catalog) -> str:
    """Describe the machines that these presets run on. The presets share one platform and backend."""
    first, backend = presets[0], catalog.backend(presets[0])
    system = f"{first.arch} {first.platform.system.title}"
    if backend.configs_name_gpus:
        names = [
            name
            for model, names in hardware_names.table().gpus.get(backend.name, {}).items()
            for name in names
            if any(backend.suits(preset, model) for preset in presets) and model not in name.lower()
            if Gpu(name, backend.name, model).goes_with(first.arch)
        ]
        return f"{system} with {words.some(names[::-1]) or 'a GPU of that kind'}"
    poorest = min((preset.features for preset in presets), key=len)
    cpus = (
        f"a CPU that has {' '.join(catalog.lattices[first.arch].ordered(poorest))}" if poorest else "any CPU"
    )
    return f"{system} with {cpus}" + (
        f", and a GPU with a {backend.title} driver" if backend.needs_gpu else ""
    )


def left_out(presets: Sequence[Preset], catalog: Catalog) -> Iterator[str]:
    """Describe the machines that none of these presets serves, and the backends that none of them has."""
    platforms = dict.fromkeys(preset.platform for preset in presets)
    for platform in platforms:
        own = [preset for preset in presets if preset.platform == platform]
        plain = [preset for preset in own if not catalog.backend(preset).needs_gpu]
        if not plain and platform.system.format != "Mach-O":
            yield f"{platform} without a GPU driver"
        if all(preset.features for preset in plain or own):
            yield f"{platform} with an older CPU"
    every = dict.fromkeys(preset.platform for preset in catalog.presets.values())
    if others := [str(platform) for platform in every if platform not in platforms]:
        yield ", ".join(others)
    present = {preset.backend for preset in presets}
    if lacking := [
        each.title for each in catalog.backends.values() if each.needs_gpu and each.name not in present
    ]:
        yield f"no binary has {' or '.join(lacking)}"
    yield "`llamake presets --for NAME` names what a machine needs"
