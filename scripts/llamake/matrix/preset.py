"""A preset: one binary of the release."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from llamake.base import layout
from llamake.matrix.platforms import Platform

PROBE = "probe"
FLAGS = "LLAMA_INSTALL_FLAGS"
"""The CMake variable that holds its CPU flags."""


@dataclass(frozen=True)
class Preset:
    arch: str
    os: str
    backend: str
    config: str
    variables: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The CMake cache variables that are particular to it."""
    features: frozenset[str] = frozenset()
    """The CPU features that its name promises."""

    @property
    def name(self) -> str:
        return f"{self.group}-{self.config}"

    @property
    def platform(self) -> Platform:
        return Platform(self.arch, self.os)

    @property
    def language(self) -> str:
        """The one whose runtime it links."""
        return "c" if self.is_probe else "cxx"

    @property
    def group(self) -> str:
        return f"{self.arch}-{self.os}-{self.backend}"

    @property
    def is_probe(self) -> bool:
        return self.config == PROBE

    @property
    def flags(self) -> str:
        return self.variables.get(FLAGS, "")

    @property
    def file(self) -> Path:
        """Its packed binary, within a release tree."""
        stem = "probe" if self.is_probe else "llama-app"
        return Path(self.arch, self.os, self.backend, self.config, f"{stem}{self.platform.system.suffix}.zst")

    @property
    def output(self) -> Path:
        return layout.OUTPUT / self.file
