"""Looking after the cache: its sizes, a full check, and collecting what was used least recently.

All of it is safe beside a running build, which finds a collected result missing and builds it again.
"""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from llamake.base import files, trees
from llamake.cache.store import Damaged, Store

# A build writes an object just before the entry that names it, and a temporary file just before its rename.
GRACE_S = 600

_HASH = re.compile("[0-9a-f]{64}")


@dataclass(frozen=True)
class _Item:
    """What is kept or collected as one: an entry with its objects, or a single file."""

    used: float
    path: Path
    size: int
    objects: tuple[str, ...] = ()


def sizes(cache: Path) -> dict[str, tuple[int, int]]:
    """The number of files, and their bytes, in each part of the cache."""
    parts = {
        part.name: [stat.st_size for _, stat in _files(part)] for part in sorted(cache.glob("*-v[0-9]*"))
    }
    return {name: (len(found), sum(found)) for name, found in parts.items()}


def entry_keys(store: Store) -> list[str]:
    return [path.name for path, _ in _files(store.root / "entries") if _HASH.fullmatch(path.name)]


def verify(cache: Path) -> tuple[int, int]:
    """Check each entry and download, and drop the damaged. Returns how many were checked and dropped."""
    store, whole, results = Store(cache), set[str](), []
    for key in entry_keys(store):
        try:
            entry = store.entry(key)
            for name in set(entry.objects.values() if entry else ()) - whole:
                store.copy_object(name, None)
                whole.add(name)
            results.append(True)
        except Damaged as why:
            store.drop(key, why)
            results.append(False)
    downloads = [path for path in cache.glob("downloads-v*/*") if _HASH.fullmatch(path.name)]
    results += [files.is_intact(path, path.name) for path in downloads]
    return len(results), results.count(False)


def collect(cache: Path, max_bytes: int | None, max_age_s: float | None) -> int:
    """Remove the least recently used results until both limits hold. Returns the bytes freed.

    Installed tools and source archives stay and are not counted, so a build still needs no network.
    """
    store, now = Store(cache), time.time()
    objects = {path.name: (path, stat) for path, stat in _files(store.root / "objects")}
    items = sorted(_items(store), key=lambda item: item.used)
    users = Counter(name for item in items for name in item.objects)
    held = sum(item.size for item in items) + sum(
        objects[name][1].st_size for name in users if name in objects
    )
    freed = sum(
        _remove(path, stat)
        for name, (path, stat) in objects.items()
        if not users[name] and stat.st_mtime < now - GRACE_S
    )
    for item in items:
        too_old = max_age_s is not None and item.used < now - max_age_s
        if not too_old and (max_bytes is None or held <= max_bytes):
            break
        item.path.unlink(missing_ok=True)
        users.subtract(item.objects)
        size = item.size + sum(
            _remove(*objects[name]) for name in item.objects if not users[name] and name in objects
        )
        held, freed = held - size, freed + size
    return freed


def _items(store: Store) -> Iterator[_Item]:
    for path, stat in _files(store.root / "entries"):
        entry = None
        with suppress(Damaged):
            entry = store.entry(path.name)
        if entry or stat.st_mtime < time.time() - GRACE_S:
            yield _Item(
                stat.st_mtime, path, stat.st_size, tuple(set(entry.objects.values())) if entry else ()
            )
    for path, stat in _files(store.root / "reads"):
        if _HASH.fullmatch(path.name):
            yield _Item(stat.st_mtime, path, stat.st_size)
    for folder in store.cache.glob("ccache-v*"):
        for path, stat in _files(folder):
            # Its results have long names without a dot; the rest are its counters, locks and temporary files.
            if len(path.name) > len("CACHEDIR.TAG") and "." not in path.name:
                yield _Item(stat.st_mtime, path, stat.st_size)


def _remove(path: Path, seen: os.stat_result) -> int:
    """Unless a build has written it again meanwhile."""
    with suppress(FileNotFoundError):
        if path.stat().st_mtime_ns == seen.st_mtime_ns:
            path.unlink()
            return seen.st_size
    return 0


def _files(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for _, path in trees.walk(folder) if folder.is_dir() else ():
        with suppress(FileNotFoundError):
            yield path, path.lstat()
