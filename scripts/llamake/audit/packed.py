"""A binary that may be packed with zstd, in any number of frames."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from llamake.audit import formats
from llamake.base.errors import LlamakeError
from llamake.packed import unpacking


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself if it is plain, and else a temporary one."""
    if path.exists() and not path.is_file():
        raise LlamakeError(f"{path} is not a file", "give one binary, plain or packed with zstd")
    if not unpacking.is_packed(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="llamake-audit-") as folder:
        plain = Path(folder, "binary")
        with plain.open("wb") as target:
            _copy_program(path, target)
        yield plain


def _copy_program(path: Path, target: BinaryIO) -> None:
    head = b""
    for piece in unpacking.pieces_within(path, formats.MAX_BYTES, formats.too_large(path)):
        head += piece[: 4 - len(head)]
        if len(head) == 4 and not formats.reader(head):
            raise formats.unknown_format(f"what {path} holds")
        target.write(piece)
