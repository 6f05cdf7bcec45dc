"""A binary that may be packed with zstd, in any number of frames."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import zstandard

from llamake.audit import formats
from llamake.errors import LlamakeError

_SKIPPABLE = b"\x2a\x4d\x18"
_CHUNK = 1 << 11
"""zstd expands at most 2^15 times, so this much input gives at most 64 MiB at once."""


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself if it is plain, and else a temporary one."""
    if path.exists() and not path.is_file():
        raise LlamakeError(f"{path} is not a file", "give one binary, plain or packed with zstd")
    with path.open("rb") as source:
        head = source.read(4)
        if head != zstandard.FRAME_HEADER and head[1:] != _SKIPPABLE:
            yield path
            return
        source.seek(0)
        with tempfile.TemporaryDirectory(prefix="llamake-audit-") as folder:
            plain = Path(folder, "binary")
            with plain.open("wb") as target:
                _copy(_pieces(source, path), target, path)
            yield plain


def _copy(pieces: Iterator[bytes], target: BinaryIO, path: Path) -> None:
    head = b""
    for piece in pieces:
        head += piece[: 4 - len(head)]
        if len(head) == 4 and not formats.reader(head):
            raise formats.unknown_format(f"what {path} holds")
        if target.tell() + len(piece) > formats.MAX_BYTES:
            raise formats.too_large(path)
        target.write(piece)


def _pieces(source: BinaryIO, path: Path) -> Iterator[bytes]:
    """Frame by frame, since zstandard's readers take a cut frame for a whole one."""
    remedy = "pack or download it again"
    decompressor = zstandard.ZstdDecompressor(max_window_size=formats.MAX_BYTES)
    frame, pending = None, b""
    try:
        while pending := pending or source.read(_CHUNK):
            frame = frame or decompressor.decompressobj()
            yield frame.decompress(pending)
            frame, pending = (None, frame.unused_data) if frame.eof else (frame, b"")
    except zstandard.ZstdError as error:
        raise LlamakeError(f"{path} is damaged: {error}", remedy) from None
    if frame:
        raise LlamakeError(f"{path} is cut short: its last zstd frame does not end", remedy)
