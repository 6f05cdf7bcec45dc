"""What the pipeline asks of a backend."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import StringConstraints

from llamake.base import process
from llamake.base.documents import Folded, Listed, Strict, Word
from llamake.cache import keys
from llamake.matrix.host import Host
from llamake.matrix.lattice import Lattice, Lattices
from llamake.matrix.preset import PROBE, Preset
from llamake.tooling import envs
from llamake.tooling.tools import Tools

Words = Annotated[list[Word], Listed]
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]+$"), Folded]
"""A part of a preset's name."""
Names = Annotated[list[Name], Listed]

GLIBC = "2.28"


@dataclass(frozen=True)
class Target:
    """A compiler and a system to compile for. Presets with the same target share their core."""

    name: str
    tools: tuple[str, ...]
    triple: str = ""
    """zig's name for it, if zig is the compiler."""


def zig_target(arch: str, system: str, *, dynamic: bool = False) -> Target:
    """`dynamic` is for programs that load a driver, which a static musl binary cannot."""
    abi = {"linux": "-gnu" if dynamic else "-musl", "windows": "-gnu"}.get(system, "")
    name = f"{arch}-{system}{abi}"
    return Target(name, ("zig",), f"{name}.{GLIBC}" if dynamic and system == "linux" else name)


class Backend(Strict):
    """A section of `config/backends.yaml`, with the behaviour that goes with it."""

    systems: Names
    archs: Names

    name: ClassVar[str]
    toolchain_file: ClassVar[str] = "base.cmake"
    option: ClassVar[str] = ""
    """The CMake option that adds it to ggml."""
    shards: ClassVar[int] = 1
    """How many jobs compile its library."""
    per_config: ClassVar[bool] = False
    """Whether its library differs from config to config."""
    target_variables: ClassVar[tuple[str, ...]] = ()
    """Those of its presets' variables that every component needs, and not its library alone."""
    needs_shaders: ClassVar[bool] = False

    @property
    def code(self) -> str:
        """For keys. A step gets its backend from the catalog, so its own imports do not lead here."""
        return keys.code(type(self).__module__)

    def presets(self, lattices: Lattices) -> Iterator[Preset]:
        for system in self.systems:
            for arch in self.archs:
                for config, variables in self.variants(lattices[arch]).items():
                    features = lattices[arch].points.get(config, frozenset())
                    yield Preset(arch, system, self.name, config, variables, features)
                if (extra := self.probe_variables()) is not None:
                    yield Preset(arch, system, self.name, PROBE, {"LLAMA_INSTALL_PROBE": self.name} | extra)

    def variants(self, lattice: Lattice) -> dict[str, dict[str, str]]:
        """The CMake variables of each config."""
        raise NotImplementedError

    def probe_variables(self) -> dict[str, str] | None:
        """Those of its probe; None if it has no probe."""
        return None

    def target(self, preset: Preset) -> Target:
        return (
            zig_target(preset.arch, preset.os, dynamic=True) if preset.is_probe else self.llama_target(preset)
        )

    def llama_target(self, preset: Preset) -> Target:
        raise NotImplementedError

    def library_tools(self) -> tuple[str, ...]:
        """The tools that its library needs beyond those of its target."""
        return ()

    def obstacle(self, preset: Preset, host: Host, overrides: Mapping[str, Path]) -> str | None:
        """Why this host cannot build a `llama` preset; None if it can."""
        target = self.target(preset)
        if not target.triple and host != Host(preset.arch, preset.os):
            return f"{self.name} is not cross-built, so it needs a machine that is {preset.arch}-{preset.os}"
        tools = ("ccache", *target.tools, *self.library_tools())
        if lacking := [name for name in tools if name not in overrides and not envs.is_pinned(name, host)]:
            return f"no {' or '.join(lacking)} is pinned for {host}, and `tools` gives none"
        return None

    def programs(self, tools: Tools) -> dict[str, list[str]]:
        """The commands for `cc`, `c++`, `ar` and `ranlib`, where zig is not the compiler."""
        raise NotImplementedError

    def settings(self, preset: Preset, tools: Tools, accepted: list[str]) -> dict[str, str]:
        """Further CMake variables for its library. `accepted` is `accept_missing`."""
        return {}

    def host_configs(self, cpu_code: str) -> list[str]:
        """The configs that `presets: host` takes. `cpu_code` is that of this machine's best CPU preset."""
        raise NotImplementedError

    def table(self) -> list[dict[str, str]]:
        """Its rows in PRESETS.md, if its configs are not feature codes."""
        return []


def native_programs(cc: Path, cxx: Path, *link_flags: str) -> dict[str, list[str]]:
    """A gcc or clang, with the archiver that it names."""
    found = {
        name: process.run([cc, f"-print-prog-name={name}"], "finding ar").strip() for name in ("ar", "ranlib")
    }
    compilers = {"cc": [str(cc), *link_flags], "c++": [str(cxx), *link_flags]}
    return compilers | {name: [path] for name, path in found.items()}


def switch(value: bool) -> str:
    return "ON" if value else "OFF"
