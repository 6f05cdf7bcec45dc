"""Components: the parts that presets share. A preset is a link of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path, PurePosixPath

from llamake.backends.base import Backend
from llamake.backends.vulkan import Vulkan
from llamake.base import layout
from llamake.matrix.platforms import Platform
from llamake.matrix.preset import FLAGS, VARIANTS, Preset
from llamake.presets.catalog import Catalog
from llamake.tooling.toolchains import Target


class Kind(Enum):
    CORE = "core"
    """All of the program but ggml-cpu, with no GPU backend."""
    CPU = "ggml-cpu"
    LIBRARY = "library"
    """A GPU backend, with the registry of backends that names it."""
    PROBE = "probe"


@dataclass(frozen=True)
class Component:
    name: str
    kind: Kind
    preset: Preset = field(compare=False)
    """Any one of the presets that use it."""
    backend: Backend = field(compare=False)
    variables: Mapping[str, str] = field(compare=False)
    """The CMake variables that it is configured with."""
    shard: int = 0
    shards: int = 1

    @property
    def target(self) -> Target:
        return self.backend.target(self.preset)

    @property
    def compiler_tools(self) -> tuple[str, ...]:
        """Those that a compile or a link reads."""
        return self.target.tools + (self.backend.library_tools if self.kind is Kind.LIBRARY else ())

    @property
    def tools(self) -> tuple[str, ...]:
        """All that decide its bytes."""
        return ("cmake", "ninja", *self.compiler_tools)

    @property
    def needs_shaders(self) -> bool:
        return self.kind is Kind.LIBRARY and self.backend.needs_shaders

    @property
    def takes_additions(self) -> bool:
        """Whether `tls` and `ui` change it, or the link that it records."""
        return self.kind in (Kind.CORE, Kind.LIBRARY)

    @property
    def archive(self) -> Path:
        return layout.BUILD / "components" / f"{self.name}.tar"

    def owns(self, link_input: str) -> bool:
        """Whether it builds this input of the link, a library or an object."""
        stem = PurePosixPath(link_input).stem.removeprefix("lib")
        match self.kind:
            case Kind.CPU:
                return stem == "ggml-cpu"
            case Kind.LIBRARY:
                return stem.partition("-")[0] == "ggml" and stem not in ("ggml-base", "ggml-cpu")
            case _:
                return stem != "ggml-cpu"


def of(backend: Backend, preset: Preset) -> list[Component]:
    """The components of a preset. Where two hold the same file, the later one's is linked."""
    target = backend.target(preset).name
    if preset.is_probe:
        return [Component(f"probe-{preset.group}", Kind.PROBE, preset, backend, preset.variables)]
    shared = {name: value for name, value in preset.variables.items() if name in backend.target_variables}
    parts = [Component(f"core-{target}", Kind.CORE, preset, backend, shared)]
    for variant in preset.variants or [preset]:
        flags = {FLAGS: variant.flags} if variant.flags else {}
        name = f"ggml-cpu-{target}-{variant.config if flags else 'baseline'}"
        parts.append(Component(name, Kind.CPU, variant, backend, shared | flags))
    if backend.option:
        variables = {name: value for name, value in preset.variables.items() if name not in (FLAGS, VARIANTS)}
        name = f"ggml-{preset.backend}-{target}" + (f"-{preset.config}" if backend.per_config else "")
        for shard in range(backend.shards):
            suffix = f"-{shard + 1}of{backend.shards}" if backend.shards > 1 else ""
            parts.append(
                Component(name + suffix, Kind.LIBRARY, preset, backend, variables, shard, backend.shards)
            )
    return parts


def shader_host(catalog: Catalog) -> Component:
    """This machine's ggml-vulkan: configuring it yields the shader generator that upstream would run."""
    here = Platform.here()
    preset = Preset(here.arch, here.os, Vulkan.name, "host", {Vulkan.option: "ON"})
    return of(catalog.backend(preset), preset)[-1]


def by_name(catalog: Catalog) -> dict[str, Component]:
    return {
        part.name: part for preset in catalog.presets.values() for part in of(catalog.backend(preset), preset)
    }
