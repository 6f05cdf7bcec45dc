"""The part of a key that stands for the source tree.

A step is keyed on the names of all files, on the content of all that is not code, and on the content of the
code that it was seen to read. So an edit to one backend or one shader leaves the other components alone.
"""

from collections.abc import Iterable

from llamake.base import files, layout, trees
from llamake.base.errors import LlamakeError

CODE = (".c", ".cc", ".cpp", ".h", ".hpp", ".cu", ".cuh", ".comp", ".glsl", ".cl", ".wgsl")
_CMAKE = ("CMakeLists.txt", ".cmake", ".in")


def outline(index: trees.Index) -> dict[str, object]:
    """What every step that configures the tree depends on."""
    other = {name: content for name, content in index.items() if not name.endswith(CODE + _CMAKE)}
    return {
        "names of source files": files.data_digest(sorted(index)),
        "CMake file": {name: content for name, content in index.items() if name.endswith(_CMAKE)},
        "data files and links": files.data_digest(
            [other, {n: c for n, c in index.items() if c.startswith("->")}]
        ),
    }


def contents(index: trees.Index, names: Iterable[str]) -> dict[str, object]:
    return {"source": {name: index.get(name) for name in names}}


def check_unchanged(index: trees.Index, names: Iterable[str]) -> None:
    """Refuse to store what was built from other bytes than its key says."""
    for name in names:
        if trees.describe(layout.SOURCE / name) != index.get(name):
            raise LlamakeError(
                f"{layout.SOURCE / name} was edited in place, so the result would not match its key",
                "put the edit in your own `source` folder or in `patches`, and run with `--forcerun source`",
            )
