"""Folders by content."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from llamake.base import files

Index = dict[str, str]
"""By relative name, each file's hash, with `*` after it if it can be run; `->TARGET` for a link."""


def walk(root: Path, skip: Callable[[Path], bool] = lambda _: False) -> Iterator[tuple[str, Path]]:
    """Each file and link under a folder, with its relative name, in order of name."""
    with os.scandir(root) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        path = root / entry.name
        if skip(path):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from ((f"{entry.name}/{name}", inner) for name, inner in walk(path, skip))
        elif entry.is_symlink() or entry.is_file():
            yield entry.name, path


def describe(path: Path) -> str:
    if path.is_symlink():
        return f"->{path.readlink()}"
    return files.file_digest(path) + ("*" if files.is_executable(path) else "")


def index(root: Path) -> Index:
    return {name: describe(path) for name, path in walk(root)}


def digest(root: Path) -> str:
    return files.data_digest(index(root))


def times(root: Path) -> str:
    """A hash of each file's name, size and change time."""
    names = sorted(f"{folder}/{name}" for folder, _, names in os.walk(root) for name in names)
    return files.data_digest([(name, (stat := os.lstat(name)).st_size, stat.st_ctime_ns) for name in names])


def mirror(origin: Path, target: Path) -> Index:
    """Move the files of `origin` into `target`, and leave those that are already right untouched."""
    target.mkdir(parents=True, exist_ok=True)
    wanted, present = index(origin), index(target)
    for name, content in present.items():
        if wanted.get(name) != content:
            (target / name).unlink()
    for folder, _, _ in os.walk(target, topdown=False):
        if folder != str(target) and not any(Path(folder).iterdir()):
            Path(folder).rmdir()
    for name, content in wanted.items():
        if present.get(name) != content:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (origin / name).rename(target / name)
            # So that a CMake build of one's own sees the change.
            os.utime(target / name, follow_symlinks=False)
    return wanted
