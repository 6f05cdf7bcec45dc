"""What a release tree holds that can be smoke-tested."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from llamake import backends
from llamake.base import layout
from llamake.base.errors import LlamakeError
from llamake.matrix.platforms import Platform
from llamake.matrix.preset import VARIANTS, Preset
from llamake.presets.catalog import Catalog
from llamake.release import manifest


@dataclass(frozen=True)
class ReleaseTree:
    binaries: dict[Preset, Path]
    kernels: list[Path]
    audited: bool
    """Whether it has a manifest, which lists only what has passed its audit."""
    source: str
    """What it was built from, in words."""


def read(folder: Path, catalog: Catalog, patterns: Sequence[str]) -> ReleaseTree:
    """The files that its manifest lists, checked against their hashes; without one, those that are there."""
    if not folder.is_dir():
        raise LlamakeError(
            f"{folder} is not a folder", "give a release tree, such as the output folder of a run"
        )
    listed, source = None, "unknown, as the tree has no manifest"
    if (folder / manifest.NAME).exists():
        sealed = manifest.read(folder)
        listed, source = {file.path: file for file in sealed.of_kind("llama", "kernel")}, str(sealed.source)
        paths = sorted(map(Path, listed))
    else:
        found = [*folder.glob("*/*/*/*/llama-app*.zst"), *folder.glob(f"{layout.KERNELS.name}/*.spv")]
        paths = sorted(path.relative_to(folder) for path in found)

    def verified(path: Path) -> Path:
        return listed[path.as_posix()].verified(folder) if listed else folder / path

    def flags(path: Path) -> Mapping[str, str]:
        return (listed[path.as_posix()].flags or {}) if listed else {}

    presets = [
        _preset(path, catalog, flags(path))
        for path in paths
        if path.suffix == ".zst" and len(path.parts) == 5
    ]
    if not presets:
        raise LlamakeError(
            f"{folder} is no release tree: it has no ARCH/OS/BACKEND/CONFIG/llama-app.zst",
            "give the output folder of a run; on a published site, give one version's folder",
        )
    if list(patterns) != ["*"]:
        wanted = catalog.select([pattern.strip().lower() for pattern in patterns])
        if not (presets := [preset for preset in presets if preset in wanted]):
            raise LlamakeError(f"{folder} has no binary for {' or '.join(patterns)}", "leave out --presets")
    kernels = [verified(path) for path in paths if path.suffix == ".spv"]
    return ReleaseTree(
        {preset: verified(preset.file) for preset in presets}, kernels, listed is not None, source
    )


def _preset(path: Path, catalog: Catalog, flags: Mapping[str, str]) -> Preset:
    """A release from another lattice, or with other GPUs, may have presets that the catalog lacks."""
    arch, system, backend, config = path.parts[:4]
    if codes := flags.get(VARIANTS):
        siblings = (Path(arch, system, backend, code) for code in codes.split(","))
        return Preset.joining([_preset(sibling, catalog, {}) for sibling in siblings])
    if known := catalog.presets.get(f"{arch}-{system}-{backend}-{config}"):
        return known
    # Another lattice cannot bring a new platform or backend. Each of these is an error if it is unknown.
    Platform(arch, system)
    backends.named(backend)
    coded = config.isalpha() and arch in catalog.lattices.root
    return Preset(
        arch, system, backend, config, {}, catalog.lattices[arch].decode(config) if coded else frozenset()
    )
