"""The geometry of the page's charts: rows of bars or dots along one axis. The template draws them."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Mark:
    """A bar from `start` to `end`, or a dot at `end` if it has no start."""

    series: str
    start: float | None
    end: float
    note: str
    faint: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    unit: str
    rows: Sequence[tuple[str, Sequence[Mark]]]
    figures: Sequence[str] = ()
    """Text for the end of each row."""

    @property
    def series(self) -> list[str]:
        return list(dict.fromkeys(mark.series for _, marks in self.rows for mark in marks))

    @property
    def ticks(self) -> list[float]:
        """Round numbers from zero to the largest value or beyond."""
        largest = max((mark.end for _, marks in self.rows for mark in marks), default=0) or 1
        power = 10.0 ** math.floor(math.log10(largest / 5))
        step = next(power * factor for factor in (1, 2, 5, 10) if largest / (power * factor) <= 6)
        return [step * index for index in range(math.ceil(largest / step) + 1)]


def bars(title: str, unit: str, rows: Mapping[str, Mapping[str, float]]) -> Chart:
    """For each row, its series' values end to end."""
    stacked = []
    for label, values in rows.items():
        marks, start = [], 0.0
        for series, value in values.items():
            marks.append(Mark(series, start, start + value, f"{label}, {series}: {number(value)} {unit}"))
            start += value
        stacked.append((label, marks))
    return Chart(title, unit, stacked, [" + ".join(map(number, values.values())) for values in rows.values()])


def lanes(marks: Iterable[Mark]) -> list[list[Mark]]:
    """Bars on as few rows as will keep them from overlapping."""
    rows: list[list[Mark]] = []
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for mark in sorted(marks, key=lambda mark: mark.start or 0):
        while busy and busy[0][0] <= (mark.start or 0):
            heapq.heappush(free, heapq.heappop(busy)[1])
        if not free:
            free.append(len(rows))
            rows.append([])
        row = heapq.heappop(free)
        rows[row].append(mark)
        heapq.heappush(busy, (mark.end, row))
    return rows


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def time_unit(seconds: float) -> tuple[str, int]:
    """The unit in which such a time reads best, and its length in seconds."""
    return ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)


def duration(seconds: float) -> str:
    unit, length = time_unit(seconds)
    return f"{number(seconds / length)} {unit}"
