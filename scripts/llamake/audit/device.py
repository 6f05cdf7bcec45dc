"""The GPU code in a program."""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import lz4.block
import zstandard

from llamake.audit.findings import Findings
from llamake.audit.program import Program, Section

_REMEDY = "the backend's library was not linked, or was compiled for another GPU"
_MAX_IMAGE = 1 << 30
_HEAD = 1 << 17
"""So much of an image is unpacked. The names of a cubin's kernels, and the list of a bundle, come first."""

# The magic number, a version 1.x, the generator, the bound, a zero, and OpCapability.
_SPIRV = re.compile(rb"\x03\x02\x23\x07\0.\x01\0.{8}\0{4}\x11\0\x02\0", re.DOTALL)

_FATBIN = re.compile(rb"\x50\xed\x55\xba\x01\0")
_FATBIN_HEADER = struct.Struct("<6xHQ")
_FATBIN_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_CUBIN, _LZ4, _ZSTD = 2, 0x2000, 0x8000
_GGML_KERNEL = re.compile(rb"ggml_type|block_q[48]_[01]|flash_attn_(?:ext|tile)")

_BUNDLE = re.compile(rb"__CLANG_OFFLOAD_BUNDLE__|CCOB")
_PACKED_BUNDLE_SIZES = {1: "<0sI8x", 2: "<II8x", 3: "<QQ8x"}


def check(program: Program, kind: str, config: str, findings: Findings) -> None:
    if kind == "spirv":
        if modules := sum(1 for _ in _SPIRV.finditer(program.data)):
            findings.notes.append(f"device code: {modules} SPIR-V modules")
        else:
            findings.fault("it holds no SPIR-V module", "ggml-vulkan or its shaders were not linked")
        return
    try:
        if kind == "cuda":
            _judge(_cuda_units(program), f"sm_{config.rstrip('af')}", findings)
        else:
            _judge(list(_rocm_units(program)), config, findings)
    except (struct.error, ValueError, zlib.error, zstandard.ZstdError, lz4.block.LZ4BlockError) as error:
        findings.fault(f"its device code is damaged: {error}", "build it again")


def _judge(units: list[set[str]], wanted: str, findings: Findings) -> None:
    """`units` are the architectures that each compiled file holds code for."""
    if not units:
        findings.fault(f"it holds no device code for {wanted}, nor for any other GPU", _REMEDY)
    elif lacking := [unit for unit in units if wanted not in unit]:
        held = ", ".join(sorted(set().union(*lacking))) or "nothing"
        findings.fault(
            f"it holds no device code for {wanted}, only for {held}, "
            f"in {len(lacking)} of its {len(units)} kernel files",
            _REMEDY,
        )
    else:
        findings.notes.append(f"device code: {len(units)} kernel files for {wanted}")


def _sections(program: Program, name: str) -> list[Section]:
    return [section for section in program.sections if section.name == name]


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


def _cuda_units(program: Program) -> list[set[str]]:
    """Static cuBLAS has code for every GPU, so where kernels' names show ggml's fatbins, only those count."""
    fatbins = [
        images
        for section in _sections(program, ".nv_fatbin")
        for images in _fatbins(program, section)
        if images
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


def _rocm_units(program: Program) -> Iterator[set[str]]:
    for section in _sections(program, ".hip_fatbin"):
        at, limit = section.offset, section.offset + section.size
        while found := _BUNDLE.search(program.data, at, limit):
            rest = memoryview(program.data)[found.start() : limit]
            if found[0] == b"CCOB":
                head, length = _unpack_bundle(rest)
                targets, _ = _bundle(head)
            else:
                targets, length = _bundle(bytes(rest[:_HEAD]))
            if length > len(rest):
                raise ValueError("an offload bundle runs past its section")
            yield targets
            at = max(found.end(), found.start() + length)


def _unpack_bundle(packed: memoryview) -> tuple[bytes, int]:
    """The head of a compressed bundle, and its packed length; 0 in version 1, which records none."""
    version, method = struct.unpack_from("<4xHH", packed)
    if not (sizes := _PACKED_BUNDLE_SIZES.get(version)):
        raise ValueError(f"a compressed offload bundle has the unknown version {version}")
    length = struct.unpack_from(sizes, packed, 8)[0] or 0
    content = packed[8 + struct.calcsize(sizes) : length or None]
    if method == 0:
        return zlib.decompressobj().decompress(content[: 2 * _HEAD], _HEAD), length
    return zstandard.ZstdDecompressor().stream_reader(content).read(_HEAD), length


def _bundle(head: bytes) -> tuple[set[str], int]:
    """The gfx names that a plain bundle has code for, and its length."""
    targets, at, length = set(), 32, 0
    for _ in range(struct.unpack_from("<24xQ", head)[0]):
        offset, size, name_size = struct.unpack_from("<QQQ", head, at)
        name = head[at + 24 : at + 24 + name_size].decode(errors="replace")
        if size and (gfx := re.search(r"amdgcn-amd-amdhsa-+([^:]+)", name)):
            targets.add(gfx[1])
        at, length = at + 24 + min(name_size, _HEAD), max(length, offset + size)
    return targets, length
