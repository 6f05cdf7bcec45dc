"""Which files of the working directory are llamake's. It overwrites and removes no other.

`build/` is llamake's as a whole, once it holds the file of a run. For every other path there is a line in the
ledger, which is written before the file. The ledger is outside `build/`, since that may be removed.
"""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from llamake.base import files, layout, trees
from llamake.base.errors import LlamakeError
from llamake.fetch import mirror
from llamake.graph import leftovers
from llamake.presets import listings
from llamake.release import licences, manifest

RUNNING = layout.BUILD / ".running"

_MIRRORS = (layout.SOURCE, layout.addition("tls"), layout.addition("ui"))
_SIGN_OF_A_REPORT = re.compile(rb'\A{\n  "format": 1,\n  "(status|second_build)"|<title>llamake: ')
_SIGN_OF_A_CMAKE_FILE = b"# Part of llamake."
# To CMake or Ninja, these make lists, variables, quotes or generator expressions. `=` ends a prefix map.
_ODD_ANYWHERE = ';$"`\\<>|='
# ccache splits its base folder at `:`, a generator expression splits at `,`, and the rest are patterns.
_ODD_IN_THE_WORKING_DIRECTORY = _ODD_ANYWHERE + ":,[]*?"
_REMEDY = "nothing was changed; move it away, or run in another folder with --directory"


def project_files() -> list[Path]:
    """CMakePresets.json names these beside it, which a working directory other than the checkout lacks."""
    return [
        Path("CMakeLists.txt"),
        *(Path("toolchains", path.name) for path in layout.TOOLCHAINS.glob("*.cmake")),
    ]


def check_places(cache: Path) -> None:
    """CMake takes `a;b` for two paths, and would empty the folder `a`."""
    for what, place, odd in (
        ("the working directory", layout.BUILD, _ODD_IN_THE_WORKING_DIRECTORY),
        ("the cache", cache, _ODD_ANYWHERE),
        ("llamake's own folder", layout.WORKFLOW, _ODD_ANYWHERE),
    ):
        for spelling in (place.absolute(), place.resolve()):
            if found := next((sign for sign in str(spelling) if sign in odd or sign < " "), None):
                raise LlamakeError(
                    f"{what} has {found!r} in its path, which CMake or ccache would misread: {spelling}",
                    f"use a folder with none of {' '.join(odd)} in its path",
                )


def check_build() -> None:
    held = (
        [path for path in layout.BUILD.iterdir() if path not in (RUNNING, leftovers.WORKING)]
        if layout.BUILD.exists()
        else []
    )
    others = [path for path in held if not files.TEMPORARY.fullmatch(path.name)]
    if others and not (
        _is_a_run(layout.RUN, "config") or (layout.LEDGER.exists() and layout.RECEIPTS in held)
    ):
        raise LlamakeError(
            f"{others[0].absolute()} is not llamake's, and llamake needs build/ for itself", _REMEDY
        )
    for folder in _MIRRORS:
        mirror.check_replaceable(folder)


def check(paths: Iterable[Path], listing_now: Callable[[str], str] | None = None) -> None:
    """Refuse if one of these is there and is not llamake's. `listing_now` gives a listing's text of today."""
    ours, projects = _ledger(), project_files()
    for path in paths:
        if path.is_relative_to(layout.BUILD) or not os.path.lexists(path):
            continue
        if str(path) in listings.WRITERS:
            # Other tools have files of these names, so having written one once is not enough.
            content = path.read_bytes() if path.is_file() else b""
            is_ours = _line(path, content) in ours or (
                listing_now and listing_now(str(path)).encode() == content
            )
        elif path in projects:
            is_ours = path.read_bytes().startswith(_SIGN_OF_A_CMAKE_FILE)
        else:
            is_ours = (_line(path) in ours and not path.is_dir()) or is_a_report(path)
        if not is_ours:
            raise LlamakeError(f"{path.absolute()} is not llamake's, and llamake needs that name", _REMEDY)


def claim(paths: Iterable[Path], content: bytes | None = None) -> None:
    """Note that llamake is about to write these. `content` is that of a listing."""
    known = _ledger()
    written = known if layout.LEDGER.exists() else set()
    lines = (
        known | {_line(path, content) for path in paths if not path.is_relative_to(layout.BUILD)}
    ) - written
    files.write_if_changed(layout.LEDGER.with_name(".gitignore"), "*\n")
    with layout.LEDGER.open("ab", buffering=0) as ledger:
        ledger.write("".join(f"{line}\n" for line in sorted(lines)).encode())


def remove_from(folder: Path) -> None:
    """Remove llamake's own files from a folder, and then any folder within it that is empty."""
    ours = _ledger()
    for _, path in list(trees.walk(folder)) if folder.is_dir() else ():
        if _line(path) in ours:
            path.unlink()
            with suppress(OSError):
                os.removedirs(path.parent)


def remove_all() -> list[Path]:
    """Remove all that llamake made in the working directory. Returns the edits of the user's that stay."""
    if not (layout.LEDGER.exists() or _is_a_run(layout.RUN, "config")):
        raise LlamakeError(f"llamake has not worked in {Path.cwd()}", "name a working directory of llamake's")
    check_build()
    with lock():
        leftovers.clear()
        for path in {Path(json.loads(line)[0]) for line in _ledger()}:
            # A listing or a CMake file that the user has replaced is refused by the check, and stays.
            with suppress(LlamakeError, OSError):
                check([path])
                if path.resolve() != (layout.WORKFLOW / path).resolve() or path not in project_files():
                    path.unlink()
                    os.removedirs(path.parent)
        edits = [*layout.BUILD.glob("edits-of-*"), *filter(mirror.is_edited, _MIRRORS)]
        for path in (*layout.BUILD.iterdir(), layout.LEDGER.parent):
            if path not in edits:
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(
                    missing_ok=True
                )
    with suppress(OSError):
        layout.BUILD.rmdir()
    return edits


@contextmanager
def lock() -> Iterator[None]:
    """Snakemake's own lock outlives a kill; this one does not."""
    with ExitStack() as held:
        try:
            held.enter_context(files.locked(RUNNING, wait=False))
        except BlockingIOError:
            raise LlamakeError(
                "another run is at work in this folder", "wait for it, or give this one its own --directory"
            ) from None
        yield


def is_a_report(path: Path) -> bool:
    """`llamake smoke` writes these too, in any folder, so they are known by their content."""
    if path.suffix not in (".json", ".html") or path.is_relative_to(layout.OUTPUT) or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_SIGN_OF_A_REPORT.search(file.read(1000)))


def _line(path: Path, content: bytes | None = None) -> str:
    return json.dumps([str(path)] if content is None else [str(path), files.digest(content)])


def _ledger() -> set[str]:
    if layout.LEDGER.exists():
        return set(layout.LEDGER.read_text().splitlines())
    # llamake 0.1.0 kept none. Its working directory shows by the file of a run, or by a manifest.
    paths = []
    with suppress(LlamakeError):
        listed = [file.path for file in manifest.read(layout.OUTPUT).files]
        paths += [layout.OUTPUT / name for name in (manifest.NAME, *listed)]
    if not (_is_a_run(layout.RUN, "config") or _is_a_run(layout.RUN_REPORT, "steps")):
        return set(map(_line, paths))
    folders = filter(Path.is_dir, (layout.OUTPUT, layout.REPORTS, layout.LOGS))
    # A release clears llamake's files out of the licences' folder, so there the user's must be told apart.
    shipped, ours = layout.OUTPUT / licences.FOLDER, {*licences.parts(), "README.txt"}
    theirs = {path for path in shipped.glob("*") if path.name not in ours}
    paths += [path for folder in folders for _, path in trees.walk(folder, theirs.__contains__)]
    logged = [Path(name) for name in listings.WRITERS if (layout.LOGS / "presets" / f"{name}.log").exists()]
    return {*map(_line, paths), *(_line(path, path.read_bytes()) for path in logged if path.is_file())}


def _is_a_run(path: Path, key: str) -> bool:
    found = files.read_json(path, None)
    return isinstance(found, dict) and {"format", key} <= found.keys()
