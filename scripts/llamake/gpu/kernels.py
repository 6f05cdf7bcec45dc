"""The parameters of the six kernels: which variant serves them, in how many workgroups, from what bytes.

The tile sizes and the order of the packed fields are those of the sources in shaders/.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd, lcm, prod
from typing import ClassVar

Shape = tuple[int, ...]

MAX_RANK = 6
MAX_HEAD_SIZE = 128
THREADS = 256
LINE = 32
"""The floats in a cache line."""
ITEMS = {1: 4, 4: 2}
"""The packs that a thread takes in a walk, by their width."""
HELD = 4


def tiles(size: int, tile: int) -> int:
    return -(-size // tile)


def dense_strides(shape: Shape) -> Shape:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


def broadcast_strides(shape: Shape, rank: int) -> Shape:
    """The strides that read a dense tensor as if it were broadcast to a rank."""
    strides = (0 if size == 1 else stride for size, stride in zip(shape, dense_strides(shape), strict=True))
    return (0,) * (rank - len(shape)) + tuple(strides)


@dataclass(frozen=True)
class Walk:
    """Every index of a shape, and where each of several operands holds it."""

    shape: Shape
    strides: tuple[Shape, ...]
    offsets: Shape

    @classmethod
    def merged(cls, shape: Shape, strides: Sequence[Shape], offsets: Shape = ()) -> "Walk":
        """The same walk over the fewest axes, as each axis costs a division on the device."""
        axes: list[tuple[int, Shape]] = []
        for size, steps in zip(shape, zip(*strides, strict=True), strict=True):
            if axes and size != 1 and axes[-1][1] == tuple(step * size for step in steps):
                axes[-1] = axes[-1][0] * size, steps
            elif size != 1:
                axes.append((size, steps))
        sizes, by_axis = zip(*(axes or [(1, (0,) * len(strides))]), strict=True)
        return cls(sizes, tuple(zip(*by_axis, strict=True)), offsets or (0,) * len(strides))

    @property
    def count(self) -> int:
        return prod(self.shape)

    @property
    def width(self) -> int:
        """4 if each operand gives every four elements from one aligned vector, else 1."""
        aligned = all(
            strides[-1] == 0 or (strides[-1] == 1 and not any(step % 4 for step in (offset, *strides[:-1])))
            for strides, offset in zip(self.strides, self.offsets, strict=True)
        )
        return 4 if aligned and self.shape[-1] % 4 == 0 else 1

    def touched(self) -> int:
        """How many distinct elements the operands have."""
        return sum(
            prod(size for size, step in zip(self.shape, strides, strict=True) if step)
            for strides in self.strides
        )

    def _leap(self, width: int, columns: int) -> int:
        """How far apart a thread's packs are on the outermost axis: whole rows of a Rope, and aligned."""
        unit = lcm(LINE, columns) if len(self.shape) == 1 else columns
        multiple = unit // gcd(unit, prod(self.shape[1:]))
        return min(self.shape[0], multiple * tiles(self.shape[0], ITEMS[width] * multiple))

    def groups(self, width: int, columns: int = 1) -> int:
        return tiles(self._leap(width, columns) * prod(self.shape[1:]), THREADS * width)

    def pack(self, width: int, columns: int = 1, paired: bool = False, alpha: float = 1.0) -> bytes:
        leap = self._leap(width, columns)
        by_axis = list(zip(*self.strides, strict=True))[::-1]
        unused = [()] * (MAX_RANK - len(self.shape))
        extents = [(size,) for size in self.shape[::-1]]
        leaps = tuple(step * (leap % self.shape[0]) for step in by_axis[-1])
        scalars = len(self.shape), self.count, leap * prod(self.shape[1:]), columns, paired, alpha
        return struct.pack("<5if8x", *scalars) + _vectors(
            [self.offsets, leaps, *by_axis, *unused, *extents, *unused]
        )

    def __str__(self) -> str:
        return str(list(self.shape))


def _vectors(vectors: Sequence[Shape]) -> bytes:
    return b"".join(struct.pack("<4i", *(*vector, 0, 0, 0, 0)[:4]) for vector in vectors)


@dataclass(frozen=True)
class Copy:
    """The walk's operands are the source and the target."""

    walk: Walk
    unit: ClassVar[str] = "GB/s"

    def _turned(self) -> Walk | None:
        """For a copy that changes the contiguous axis: the walk with the source's one second from last."""
        shape, (source, target) = self.walk.shape, self.walk.strides
        if source[-1] in (0, 1) or target[-1] != 1 or 1 not in source:
            return None
        turn, last = source.index(1), len(shape) - 1
        if min(shape[turn], shape[last]) < 16:
            return None
        order = [*(axis for axis in range(last) if axis != turn), turn, last]
        shape, source, target = (tuple(row[axis] for axis in order) for row in (shape, source, target))
        return Walk(shape, (source, target), self.walk.offsets)

    @property
    def variant(self) -> str:
        if turned := self._turned():
            source, target = turned.strides
            steps = *turned.shape[-2:], *turned.offsets, *source[:-2], source[-1], *target[:-1]
            return "copy_tiled_x1" if any(step % 4 for step in steps) else "copy_tiled_x4"
        return f"copy_x{self.walk.width}"

    @property
    def groups(self) -> int:
        if turned := self._turned():
            *planes, rows, columns = turned.shape
            return prod(planes) * tiles(rows, 64) * tiles(columns, 64)
        return self.walk.groups(self.walk.width)

    @property
    def work(self) -> int:
        return 4 * self.walk.touched()

    def pack(self) -> bytes:
        return (self._turned() or self.walk).pack(self.walk.width)


@dataclass(frozen=True)
class Elementwise:
    operation: str
    walk: Walk
    alpha: float = 1.0
    """SiLU is `x * sigmoid(alpha * x)`."""
    unit: ClassVar[str] = "GB/s"

    @property
    def variant(self) -> str:
        return f"{self.operation}_x{self.walk.width}"

    @property
    def groups(self) -> int:
        return self.walk.groups(self.walk.width)

    @property
    def work(self) -> int:
        return 4 * (self.walk.touched() + self.walk.count)

    def pack(self) -> bytes:
        return self.walk.pack(self.walk.width, alpha=self.alpha)


@dataclass(frozen=True)
class Gemm:
    m: int
    n: int
    k: int
    biased: bool
    unit: ClassVar[str] = "GFLOP/s"

    @property
    def variant(self) -> str:
        return "gemm_x1" if self.n % 4 or self.k % 4 else "gemm_x4"

    @property
    def groups(self) -> int:
        return tiles(self.m, 128) * tiles(self.n, 128)

    @property
    def work(self) -> int:
        return 2 * self.m * self.n * self.k

    def pack(self) -> bytes:
        return struct.pack("<4i", self.m, self.n, self.k, self.biased)


@dataclass(frozen=True)
class Attention:
    batch: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    key_size: int
    value_size: int
    scale: float
    horizon: int
    """Query i sees keys up to i + horizon."""
    strides: tuple[Shape, ...]
    """Of Q, K, V and the result, along batch, head and position."""
    mask_strides: Shape | None
    unit: ClassVar[str] = "GFLOP/s"

    @property
    def variant(self) -> str:
        return "attention_64" if self.value_size <= 64 else "attention_128"

    @property
    def groups(self) -> int:
        return self.batch * self.heads * tiles(self.queries, 64)

    @property
    def work(self) -> int:
        """Only the pairs within the horizon count."""
        pairs = sum(min(self.keys, query + self.horizon + 1) for query in range(self.queries))
        return 2 * self.batch * self.heads * pairs * (self.key_size + self.value_size)

    def pack(self) -> bytes:
        in_quads = [tuple(step // 4 for step in strides) for strides in self.strides]
        heads = self.batch, self.heads, self.heads // self.key_heads
        sizes = self.queries, self.keys, self.key_size // 4, self.value_size // 4
        scalars = struct.pack("<9if", *heads, *sizes, self.horizon, self.mask_strides is not None, self.scale)
        return _vectors([*in_quads, self.mask_strides or ()]) + scalars


@dataclass(frozen=True)
class RmsNorm:
    rows: int
    columns: int
    scale_stride: int
    epsilon: float
    unit: ClassVar[str] = "GB/s"

    @property
    def _width(self) -> int:
        return 1 if self.columns % 4 else 4

    @property
    def _lanes(self) -> int:
        """The power of two of threads that can hold a row in registers, or else a whole workgroup."""
        return min(THREADS, 1 << (tiles(self.columns, HELD * self._width) - 1).bit_length())

    @property
    def variant(self) -> str:
        return f"rms_norm_x{self._width}"

    @property
    def groups(self) -> int:
        return tiles(self.rows, THREADS // self._lanes)

    @property
    def work(self) -> int:
        return 4 * self.columns * (2 * self.rows + self.scale_stride)

    def pack(self) -> bytes:
        return struct.pack("<4if", self.rows, self.columns, self._lanes, self.scale_stride, self.epsilon)


@dataclass(frozen=True)
class Rope:
    """The walk's operands are cos and sin. The launch reads x, cos, sin and the rotation."""

    walk: Walk
    columns: int
    by_quads: bool
    """Whether the rotation takes each aligned four columns from an aligned four."""
    paired: bool
    """Whether each entry of cos and sin serves two neighbours. The walk counts as if it stood twice."""
    unit: ClassVar[str] = "GB/s"

    @property
    def _width(self) -> int:
        return self.walk.width if self.by_quads else 1

    @property
    def variant(self) -> str:
        return f"rope_x{self._width}"

    @property
    def groups(self) -> int:
        return self.walk.groups(self._width, self.columns)

    @property
    def work(self) -> int:
        return 4 * (self.walk.touched() // (1 + self.paired) + 2 * self.walk.count)

    def pack(self) -> bytes:
        return self.walk.pack(self._width, self.columns, self.paired)


Parameters = Copy | Elementwise | Gemm | Attention | RmsNorm | Rope
