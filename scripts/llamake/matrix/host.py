"""What this machine is."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

from llamake.matrix.lattice import Features, Lattice

_ARCHS = {"arm64": "aarch64", "amd64": "x86_64", "x64": "x86_64"}
_SYSTEMS = {"darwin": "macos"}


def arch_name(spelling: str) -> str:
    """Our name for an architecture, from any of its usual names."""
    return _ARCHS.get(spelling.lower(), spelling.lower())


@dataclass(frozen=True)
class Host:
    arch: str
    os: str

    @classmethod
    def here(cls) -> "Host":
        system = platform.system().lower()
        return cls(arch_name(platform.machine()), _SYSTEMS.get(system, system))

    def __str__(self) -> str:
        return f"{self.arch}-{self.os}"


def cpu_features(lattice: Lattice, cpuinfo: Path = Path("/proc/cpuinfo")) -> Features:
    """The lattice's features that every core has, and that Linux has enabled."""
    cores = re.findall(r"^(?:flags|Features)\s*:(.*)$", cpuinfo.read_text(), re.MULTILINE)
    flags = set.intersection(*(set(core.split()) for core in cores)) if cores else set()
    listed = {name for name in lattice.features if lattice.cpuinfo.get(name, name) in flags}
    return frozenset(name for name in listed if lattice.close([name]) <= listed)
