"""The additions `tls` and `ui`: each a folder, and a small file that stands for its content in keys."""

import json
from pathlib import Path

from llamake.base import files, layout, trees

FORMAT = 1


def place(name: str, tree: Path) -> None:
    """Move the files of `tree` into the addition's folder."""
    index = trees.mirror(tree, layout.addition(name))
    description = {"format": FORMAT, "digest": files.data_digest(index)}
    files.write_if_changed(layout.addition_index(name), json.dumps(description))
