"""featcode's tables, as a C header, from the lattice config."""

from collections.abc import Mapping
from pathlib import Path

from llamake.base import documents
from llamake.matrix.detection import Detection
from llamake.matrix.lattice import Lattice, Lattices


def header(lattice_file: Path) -> str:
    """The text of `lattice.h`, which holds every architecture. scripts/helpers/feature.h has its types."""
    lines = ['#include "feature.h"', "static const struct architecture architectures[] = {"]
    for arch, lattice in documents.load(Lattices, lattice_file).root.items():
        lines.append(f'    {{"{arch}", {len(lattice.bits)}, (const struct feature[]){{')
        lines += (f"        {_initialiser(_members(lattice, feature))}," for feature in lattice.bits)
        lines.append("    }},")
    return "\n".join([*lines, "};", ""])


def _members(lattice: Lattice, feature: str) -> dict[str, str]:
    implies = sum(1 << lattice.bits.index(name) for name in set(lattice.architectural.get(feature, ())))
    detection = lattice.detect.get(feature, Detection())
    return {"name": f'"{feature}"', "implies": hex(implies)} | detection.members()


def _initialiser(members: Mapping[str, str]) -> str:
    return "{" + ", ".join(f".{name} = {value}" for name, value in members.items()) + "}"
