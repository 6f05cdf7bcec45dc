"""Packs a binary as zstd frames. The SPIR-V that Vulkan binaries share is one frame, compressed once."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import zstandard

from llamake.base import files
from llamake.cache import keys
from llamake.cache.store import Store
from llamake.shaders import spirv

VERSION = zstandard.ZSTD_VERSION

# `zstd -d` takes windows up to 2^27 without a flag.
_WINDOW_LOG = 27
_MAX_FRAME = 1 << _WINDOW_LOG
_MODULE_START = re.compile(re.escape(spirv.MAGIC) + rb"\x00[\x00-\x0f]\x01\x00")
_FEWEST_SHARED_MODULES = 16

_BEST = partial(zstandard.ZstdCompressionParameters.from_level, 19)
_BRISK = partial(zstandard.ZstdCompressionParameters.from_level, 18, search_log=3, target_length=16)
"""For the CPU code that differs in every preset: two thirds of level 19's time, for under 3% more bytes."""
_MOST_CPU_CODE = 32 << 20


def pack(binary: Path, target: Path, store: Store, threads: int = 1) -> None:
    data = memoryview(binary.read_bytes())
    starts = [match.start() for match in _MODULE_START.finditer(data)]
    shared = (starts[0], starts[-1]) if len(starts) >= _FEWEST_SHARED_MODULES else ()
    cuts = sorted({*shared, *range(0, len(data), _MAX_FRAME), len(data)})

    def frame(span: tuple[int, int]) -> bytes:
        part = data[span[0] : span[1]]
        if span == shared:
            return _shared_frame(part, store)
        return _frame(part, _BRISK if len(part) <= _MOST_CPU_CODE else _BEST)

    with files.aside(target) as temporary, temporary.open("wb") as file, ThreadPoolExecutor(threads) as pool:
        file.writelines(pool.map(frame, itertools.pairwise(cuts)))


def _shared_frame(part: memoryview, store: Store) -> bytes:
    key = keys.key({"frame": files.digest(part), "zstd": VERSION, "code": keys.code(__name__)})
    if hit := store.load(key):
        return hit[0]
    frame = _frame(part, _BEST)
    store.save(key, {"frame": frame})
    return frame


def _frame(part: memoryview, effort: partial[zstandard.ZstdCompressionParameters]) -> bytes:
    parameters = effort(source_size=len(part), window_log=_WINDOW_LOG, write_checksum=True)
    return zstandard.ZstdCompressor(compression_params=parameters).compress(part)
