"""CUDA's device code: the fatbins of a program."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import lz4.block
import zstandard

from llamake.base.program import Program, Section

_MAX_IMAGE = 1 << 30
_HEAD = 1 << 17
"""So much of an image is unpacked. The names of a cubin's kernels come first."""

_FATBIN = re.compile(rb"\x50\xed\x55\xba\x01\0")
_FATBIN_HEADER = struct.Struct("<6xHQ")
_FATBIN_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_CUBIN, _LZ4, _ZSTD = 2, 0x2000, 0x8000
_GGML_KERNEL = re.compile(rb"ggml_type|block_q[48]_[01]|flash_attn_(?:ext|tile)")


@dataclass(frozen=True)
class _Image:
    """One entry of a fatbin."""

    is_cubin: bool
    arch: int
    flags: int
    start: int
    size: int
    unpacked_size: int

    def head(self, program: Program) -> bytes:
        content = memoryview(program.data)[self.start : self.start + self.size]
        if self.flags & _ZSTD:
            return zstandard.ZstdDecompressor().stream_reader(content).read(_HEAD)
        if self.flags & _LZ4:
            if self.unpacked_size > min(_MAX_IMAGE, 255 * self.size):
                raise ValueError("an image claims an impossible size")
            return bytes(lz4.block.decompress(content, self.unpacked_size)[:_HEAD])
        return bytes(content[:_HEAD])


def units(program: Program) -> list[set[str]]:
    """The architectures of each compiled file. Damaged code is a ValueError."""
    try:
        return _units(program)
    except (struct.error, zstandard.ZstdError, lz4.block.LZ4BlockError) as error:
        raise ValueError(error) from None


def _units(program: Program) -> list[set[str]]:
    """Static cuBLAS has code for every GPU, so where kernels' names show ggml's fatbins, only those count."""
    fatbins = [
        images for section in program.named(".nv_fatbin") for images in _fatbins(program, section) if images
    ]
    own = [images for images in fatbins if _GGML_KERNEL.search(images[0].head(program))]
    # The header's number is the same for 120 and 120a. PTX alone would have to be compiled at every start.
    return [
        {f"{'sm' if image.is_cubin else 'compute'}_{image.arch}" for image in images}
        for images in own or fatbins
    ]


def _fatbins(program: Program, section: Section) -> Iterator[list[_Image]]:
    at, limit = section.offset, section.offset + section.size
    while found := _FATBIN.search(program.data, at, limit):
        header_size, size = _FATBIN_HEADER.unpack_from(program.data, found.start())
        at = found.start() + max(header_size, _FATBIN_HEADER.size)
        if (end := at + size) > limit:
            raise ValueError("a fatbin runs past its section")
        images = []
        while at < end:
            kind, header_size, size, packed_size, arch, flags, unpacked_size = _FATBIN_ENTRY.unpack_from(
                program.data, at
            )
            if header_size < _FATBIN_ENTRY.size or at + header_size + size > end:
                raise ValueError("an image runs past its fatbin")
            images.append(
                _Image(kind == _CUBIN, arch, flags, at + header_size, packed_size or size, unpacked_size)
            )
            at += header_size + size
        yield images
