"""A preset: one binary of the release."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from llamake.base import layout
from llamake.matrix.platforms import Platform

PROBE = "probe"
ANY = "any"
VARIANTS = "LLAMA_INSTALL_VARIANTS"
"""The variable that lists the codes of an `any` preset."""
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
    variants: tuple["Preset", ...] = field(default=(), compare=False)
    """For `any`, CUDA and ROCm: the feature codes whose ggml-cpu it holds, as presets, the best first."""

    @classmethod
    def joining(cls, variants: Sequence["Preset"]) -> "Preset":
        """The `any` preset of these."""
        first = variants[0]
        shared = {name: value for name, value in first.variables.items() if name != FLAGS}
        listed = {VARIANTS: ",".join(variant.config for variant in variants)}
        return cls(first.arch, first.os, first.backend, ANY, listed | shared, variants=tuple(variants))

    @property
    def codes(self) -> list[str]:
        return [variant.config for variant in self.variants]

    @property
    def section(self) -> str:
        """Where its ggml-cpu is in an `any` binary. Windows keeps eight letters of a section's name."""
        return f"_{self.config}"[: 8 if self.platform.system.format == "PE" else None]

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
