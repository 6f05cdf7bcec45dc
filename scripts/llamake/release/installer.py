"""install.sh, and `install.txt`, the table from which it chooses a binary.

The script is the same in every release. The table travels with the binaries, so any copy of the script
chooses by the lattice that a release was built with.
"""

from collections.abc import Iterator, Sequence

from llamake import backends
from llamake.base import layout
from llamake.matrix.preset import ANY, Preset
from llamake.presets.catalog import Catalog

FORMAT = 1
SCRIPT = layout.WORKFLOW / "scripts" / "installer" / "install.sh"
TABLE_NAME = "install.txt"


def contents(presets: Sequence[Preset], catalog: Catalog) -> dict[str, bytes]:
    """Both files, by their names within a release tree."""
    table = "".join(" ".join(words) + "\n" for words in _rows(presets, catalog))
    return {SCRIPT.name: SCRIPT.read_bytes(), TABLE_NAME: table.encode()}


def _rows(presets: Sequence[Preset], catalog: Catalog) -> Iterator[list[str]]:
    """docs/release.md describes each kind of row. A script passes over the kinds that it does not know."""
    yield ["format", str(FORMAT)]
    present = {preset.backend for preset in presets}
    for backend in (catalog.backends[name] for name in backends.NAMES if name in present):
        yield ["backend", backend.name, backend.ggml_name, backend.question]
        yield from (
            ["serves", backend.name, config, *answers] for config, answers in backend.served().items()
        )
    for arch in sorted({preset.arch for preset in presets}):
        lattice = catalog.lattices[arch]
        for feature in lattice.bits:
            yield ["bit", arch, *lattice.ordered(lattice.close([feature]))]
        ranks = {code: rank for rank, code in enumerate(lattice.preference)}
        # `any` stands at the rank of each of its variants, ahead of that variant's own preset.
        binaries = [
            (preset, fit)
            for preset in presets
            if preset.arch == arch and not preset.is_probe
            for fit in (preset.variants if preset.config == ANY else [preset])
        ]
        binaries.sort(
            key=lambda row: (row[0].group, ranks.get(row[1].config, 0), row[0].config != ANY, row[0].config)
        )
        for preset, fit in binaries:
            yield ["binary", preset.group, preset.config, *lattice.ordered(fit.features)]
