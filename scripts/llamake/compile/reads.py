"""Finds the paths that a build uses and no compiler reports: on a command line, or in a directive."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from llamake.store.actions import Places

_NOT_FILES = ("/proc/", "/sys/", "/dev/")
_PATH_OPTION = re.compile(r"(?:-[ILFB@]|-i(?:system|quote|dirafter|nclude|macros|sysroot)|--sysroot=?|@)(.*)")
_AFTER_A_VALUE = re.compile(r"""(\$[\w{}]+|[)`])["']?/""")
"""In a shell's `"$1"/lib` or `$(pwd)/lib`, the slash begins no path."""
_OUTSIDE = re.compile(r"/[^/]|\0|(.*/)?\.\.(/|$)")
"""How a name begins that may lead out of the folder that it is used in. A mark stands for a known folder."""

# `p.include = true` and `{.include = 1}` are C. A name is a plain string, in assembly or within a C string.
_ASSEMBLER = re.compile(rb"""\.(incbin\b|include(?=[ \t]*\\?"))(?:[ \t]*\\?"([^"\\\n]+)\\?")?""")
_PROBE = re.compile(rb"""__has_(?:include|include_next|embed)\s*\(\s*["<]([^">\n]+)""")
_PACKING_BY_MACRO = re.compile(rb"pragma[ \t]+pack[ \t]*\((?:[ \t,]|push|pop)*(?!push|pop|show)[A-Za-z_]")
_FEATURE_MACRO = re.compile(rb"__(?:AVX|AMX|ARM_FEATURE)\w*+(?!\)?\s+return 1;)")
"""A function that only reports a feature, such as `ggml_cpu_has_avx512_vbmi`, holds no code for it."""


def located(name: str, folder: Path) -> Path:
    """The absolute path of a name that a command in `folder` uses. Links are kept, since they can change."""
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


def of_commands(commands: Iterable[list[str]], folder: Path, places: Places) -> set[Path]:
    """The paths in the commands of a build, whether or not they exist."""
    paths, others = set[Path](), set[str]()
    for words in commands:
        # CMake puts `cd` before each of the source's own commands, which may follow a compiler's.
        own = words.index("cd") if "cd" in words else len(words)
        if words[own:]:
            paths.update(of_script(words[own + 1 :], folder / words[own + 1], places))
        for word, following in zip(words[:own], [*words[1:own], ""], strict=False):
            if option := _PATH_OPTION.fullmatch(re.sub(r"^-W[apl],", "", word)):
                paths.add(folder / (option[1].lstrip(",") or following))
            # A path in a macro is for the program to use when it runs.
            elif not word.startswith(("-D", "-Wl,-rpath", "-Wl,--dynamic-linker")):
                others.add(word)
    return paths | named_in(others, folder)


def of_script(words: Iterable[str], folder: Path, places: Places) -> Iterator[Path]:
    """The paths in a command of the source's own, even those within a word, as in `sh -c "cat /a/b"`."""
    for word in (word for word in words if "CMAKE_INSTALL_" not in word):
        value = re.sub(r"^-D[^=]*=|^--?\w[\w-]*=|^-[A-Za-z]+(?=/)", "", word)
        # The marks keep a known folder whole, whatever signs its path holds.
        marked = _AFTER_A_VALUE.sub("value/", places.marked(value))
        is_one_path = os.path.lexists(folder / value)
        for piece in (
            [marked] if is_one_path else re.findall(r"""(?:\0[^\0]*\0|[^\s\0'"=,;<>|&()])+""", marked)
        ):
            if _OUTSIDE.match(piece):
                yield folder / places.filled(re.sub(r"[^/\0]*[*?$].*", "", piece))


@dataclass
class Directives:
    """What the compiled files ask for in ways that neither a compiler nor ccache follows."""

    names: set[str] = field(default_factory=set)
    """The file names that `.incbin`, `.include` and `__has_include` give."""
    paths: set[Path] = field(default_factory=set)
    """The paths of those names that may lead outside the source."""
    misleading: set[Path] = field(default_factory=set)
    """The files through which an object may change while its preprocessed text does not.

    The assembler reads the files of `.incbin` and `.include`, after the front end. And the preprocessor
    leaves a macro in `#pragma pack` for the compiler to expand.
    """
    feature_macros: set[str] = field(default_factory=set)
    """The macros of the CPU features for which the files have code."""

    def add_from(self, compiled: Iterable[Path]) -> None:
        for path in compiled:
            text = path.read_bytes()
            embedded = _ASSEMBLER.findall(text)
            if embedded or _PACKING_BY_MACRO.search(text):
                self.misleading.add(path)
            names = set(map(os.fsdecode, (*(name for _, name in embedded), *_PROBE.findall(text))))
            self.names |= names
            self.paths.update(path.parent / name for name in names if _OUTSIDE.match(name))
            self.feature_macros.update(map(bytes.decode, _FEATURE_MACRO.findall(text)))
