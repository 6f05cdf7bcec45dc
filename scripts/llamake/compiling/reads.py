"""Finds what a build reads unknown to Ninja: through CMake, a command line or the assembler."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

_READING = re.compile(r'"cmd":"(?:file|configure_file|include|execute_process|try_compile)"', re.IGNORECASE)
_LISTFILE = re.compile(r'"file":("(?:[^"\\]|\\.)*")')
_NOT_FILES = ("/proc/", "/sys/", "/dev/")

# `p.include = true` and `{.include = 1}` are C. A name is a plain string, in assembly or within a C string.
_DIRECTIVE = re.compile(rb"""\.(incbin\b|include(?=[ \t]*\\?"))(?:[ \t]*\\?"([^"\\\n]+)\\?")?""")


def located(name: str, folder: Path) -> Path:
    """A name that a command in `folder` uses, as an absolute path. Links stay, as they too can change."""
    tidy = Path(os.path.normpath(folder / name))
    # `..` after a link leads elsewhere than it seems to.
    return (
        tidy if ".." not in name or tidy.resolve() == (folder / name).resolve() else (folder / name).resolve()
    )


def named_in(words: Iterable[str], folder: Path) -> set[Path]:
    """The files that a command's words name, alone or within an option, as in `--version-script=FILE`."""
    pieces = set()
    for word in set(words):
        pieces |= {
            word[word.find("/") :] if word.startswith(("-", "@")) else word,
            *re.split(r'[=,;"]', word),
        }
    names = (piece for piece in pieces if not piece.startswith(_NOT_FILES))
    return {located(name, folder) for name in names if os.path.isfile(folder / name)}  # noqa: PTH113


def libraries_named_in(words: list[str], folder: Path) -> set[Path]:
    """Each file that `-L` and `-l` could find, whether or not it is there today."""
    joined = re.sub(r"(?<=\0-[Ll])\0", "", "\0" + "\0".join(words)).split("\0")
    folders, names = ([word[2:] for word in joined if word.startswith(flag)] for flag in ("-L", "-l"))
    forms = ("lib{}.a", "lib{}.so", "lib{}.dll.a", "lib{}.dylib", "{}.lib")
    return {
        located(f"{place}/{name[1:] if name.startswith(':') else form.format(name)}", folder)
        for place in folders
        for name in names
        for form in forms
    }


def traced(trace: Path, folder: Path) -> set[Path]:
    """The files that CMake's JSON trace shows it reading. Its File API leaves out those of `file(READ)`."""
    words, listfiles = set(), set()
    with trace.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            listfiles.update(_LISTFILE.findall(line))
            if _READING.search(line):
                words.update(json.loads(line)["args"])
    return named_in(words.union(map(json.loads, listfiles)), folder)


@dataclass
class Embedded:
    """What the assembler's `.incbin` and `.include` bring in. No compiler reports that."""

    files: set[Path] = field(default_factory=set)
    is_whole: bool = True
    """False if a macro gives one of the names."""
    misleads_ccache: bool = False
    """ccache declines a file with `.incbin`, but takes one with `.include` as if it had none."""


def embedded(read: Iterable[Path], known: Iterable[Path]) -> Embedded:
    """The assembler searches many folders, so every known file whose name could be meant counts."""
    found, pending, by_name = Embedded(), list(read), dict[str, list[Path]]()
    for path in known:
        by_name.setdefault(path.name, []).append(path)
    while pending:
        path = pending.pop()
        for directive, spelled in _DIRECTIVE.findall(path.read_bytes()):
            name = Path(os.fsdecode(spelled))
            meant = {name} if name.is_absolute() else set(by_name.get(name.name, ()))
            meant = set(filter(os.path.isfile, meant))
            found.is_whole &= bool(meant)
            if directive == b"include":
                found.misleads_ccache = True
                pending += meant - found.files
            found.files |= meant
    return found
