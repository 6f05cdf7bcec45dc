"""Groups a target's C++ files into batches, each of which is compiled as one file.

Most of a small file's compile time goes to the same headers and templates as its neighbours'. Files share a
batch only if neither's text can change what the other means. toolchains/batches.cmake runs this as a script,
so it imports nothing of llamake's.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# An edit compiles its whole batch again, and one batch uses one core.
MAX_FILES = 12
MAX_BYTES = 350_000

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"([^(\s]*)\(.*?\)\1"|"(?:[^"\\\n]|\\.)*"|(?<![0-9a-fA-F])'(?:[^'\\\n]|\\.)*'""",
    re.DOTALL,
)
_VERSIONED = re.compile(r'#\s*include\s*"\w+-version\.h"')
"""Such a file is compiled again for each release."""
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*(\w*)(.*)", re.MULTILINE)
_HARMLESS_PRAGMA = re.compile(r"warning|unroll|omp|once|(GCC|clang) (diagnostic|unroll|loop)")
_HARMLESS_MACROS = {"NOMINMAX", "WIN32_LEAN_AND_MEAN", "_CRT_SECURE_NO_DEPRECATE", "_USE_MATH_DEFINES"}
"""These only hide or show names of Windows' headers. Where one comes too late, the batch does not compile."""
_SCOPE = re.compile(r"\s*(?:inline\s+)?(?:namespace\b([\w\s:]*)|extern\s*)$")
_DECLARED = re.compile(r"(?<![\w:])(\w+)\s*(\(|=|\[|:(?!:)|$)")
_KEYWORDS = {"__attribute__", "alignas", "decltype", "final", "static_assert"}
_PRIVATE = re.compile(r"\b(static|inline|constexpr|template|struct|class|enum|union)\b|^\s*const\b[^(]*$")


@dataclass(frozen=True)
class Source:
    path: Path
    size: int
    words: frozenset[str]
    functions: frozenset[str]
    """Those that no other file can call. In one batch, they would join that file's overloads."""
    private: frozenset[str]
    """Every name that it keeps to itself. Two of one name would not compile."""
    namespaces: frozenset[str]
    """Its `using namespace` lines, which hold to the end of a batch."""
    macros: tuple[str, ...]

    def suits(self, other: "Source") -> bool:
        return self.namespaces == other.namespaces and not (
            self.functions & other.words or other.functions & self.words or self.private & other.private
        )


def read(path: Path) -> Source | None:
    """None for a file that must be compiled alone."""
    text = path.read_text(encoding="latin-1").removeprefix("\xef\xbb\xbf").replace("\\\n", " ")
    if _VERSIONED.search(text):
        return None
    code = _NOT_CODE.sub(" ", text)
    macros: list[str] = []
    for directive, name, rest in _DIRECTIVE.findall(code):
        # A macro may configure a header that an earlier file of the batch has included already.
        if directive == "include" and set(macros) - _HARMLESS_MACROS:
            return None
        # An #error may test for a header that such a file includes.
        if directive == "error" or (directive == "pragma" and not _HARMLESS_PRAGMA.match(name + rest)):
            return None
        if directive in ("define", "undef"):
            macros.append(name)
    functions, private, namespaces = set(), set(), set()
    try:
        for head, is_hidden in _declarations(_DIRECTIVE.sub("", code)):
            if re.match(r"\s*using\b[^=]*$", head):
                namespaces.add(" ".join(head.split()))
            elif re.search(r"(?<!::)\boperator\b", head.partition("(")[0]):
                return None
            elif (is_hidden or _PRIVATE.search(head.partition("(")[0])) and (found := _name(head)):
                private.add(found[1])
                functions |= {found[1]} if found[2] == "(" else set()
    except ValueError:
        return None
    names = (
        frozenset(re.findall(r"\w+", code)),
        frozenset(functions),
        frozenset(private),
        frozenset(namespaces),
    )
    return Source(path, len(text), *names, tuple(dict.fromkeys(macros)))


def _name(head: str) -> re.Match[str] | None:
    while (shorter := re.sub(r"<[^<>]*>", " ", head)) != head:
        head = shorter
    head = re.sub(r"(::\s*~?\w+\s*)\(.*", r"\1;", head, flags=re.DOTALL)
    return next((found for found in _DECLARED.finditer(head) if found[1] not in _KEYWORDS), None)


def _declarations(code: str) -> Iterator[tuple[str, bool]]:
    """The beginning of each declaration outside functions and classes, and whether its namespace has no name.

    Raises ValueError if the braces do not pair, as where both branches of an #if open one.
    """
    scopes: list[bool] = []
    depth = 0
    for head, end in re.findall(r"([^{};]*)([{};])", code):
        if depth:
            depth += {"{": 1, "}": -1, ";": 0}[end]
        elif end == "}":
            if not scopes:
                raise ValueError
            scopes.pop()
        elif end == "{" and (scope := _SCOPE.match(head)):
            scopes.append(scope[1] is not None and not scope[1].strip())
        else:
            depth = int(end == "{")
            yield head, any(scopes)
    if depth or scopes:
        raise ValueError


def group(paths: Iterable[Path]) -> list[list[Source]]:
    """Each file joins the first batch that has room and suits it. Files that stay alone are left out."""
    batches: list[list[Source]] = []
    for source in filter(None, (read(path) for path in paths if path.stat().st_size < MAX_BYTES)):
        for batch in batches:
            has_room = len(batch) < MAX_FILES and sum(each.size for each in (*batch, source)) <= MAX_BYTES
            if has_room and all(map(source.suits, batch)):
                batch.append(source)
                break
        else:
            batches.append([source])
    return [batch for batch in batches if len(batch) > 1]


def write(folder: Path, batches: list[list[Source]]) -> None:
    """Write N.batch.cpp; N.M.cpp, which compiles its file M if the batch fails; and N.txt, to list them."""
    texts = {}
    for number, batch in enumerate(batches):
        lines = ["#ifndef LLAMAKE_APART"]
        for index, source in enumerate(batch):
            include = f'#include "{source.path}"'
            lines += [f'#pragma push_macro("{name}")' for name in source.macros]
            lines += [include, *(f'#pragma pop_macro("{name}")' for name in source.macros)]
            apart = [f'#include "{number}.batch.cpp.h"', "#ifdef LLAMAKE_APART", include, "#endif"]
            texts[f"{number}.{index}.cpp"] = [*apart, 'static_assert(true, "");']
        texts[f"{number}.batch.cpp"] = [*lines, "#endif", 'static_assert(true, "");']
        texts[f"{number}.txt"] = [str(source.path) for source in batch]
    for path in folder.glob("[0-9]*.txt"):
        path.unlink()
    for name, lines in texts.items():
        # A file that is already right keeps its time, so that a CMake build of one's own stays as it is.
        path, content = folder / name, os.fsencode("\n".join([*lines, ""]))
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        listed = os.fsdecode(Path(name, "sources.txt").read_bytes()).splitlines()
        write(Path(name), group(map(Path, listed)))
