"""Renames the symbols and sections of ELF and COFF object files.

zig's objcopy renames nothing, and LLVM's cannot rename a section of a COFF file. New names are added to the
end of a string table, so nothing else in a file moves.
"""

import struct
from collections.abc import Callable, Iterator
from enum import Enum

from llamake.base.errors import LlamakeError

_ARCHIVE_HEADER = 60


class Role(Enum):
    CODE = "code"
    INITIALISERS = "initialisers"


def members(archive: bytes) -> Iterator["Elf | Coff"]:
    """The objects of a static library."""
    at = len(b"!<arch>\n")
    while at < len(archive):
        name, size = archive[at : at + 16].strip(), int(archive[at + 48 : at + 58])
        content = archive[at + _ARCHIVE_HEADER : at + _ARCHIVE_HEADER + size]
        at += _ARCHIVE_HEADER + size + size % 2
        # The others are the archive's own index, and its list of long names.
        if name not in (b"/", b"//", b"/SYM64/"):
            yield _parsed(content)


def _parsed(content: bytes) -> "Elf | Coff":
    if content.startswith(b"\x7fELF\x02\x01"):
        return Elf(content)
    if content[:2] in (b"\x64\x86", b"\x64\xaa"):
        return Coff(content)
    raise LlamakeError(
        "ggml-cpu holds a file that is no plain ELF or COFF object, so it cannot be a variant of `any`",
        "turn link-time optimisation off in cmake_args, or select presets by their feature codes",
    )


def _no_destructors() -> LlamakeError:
    return LlamakeError(
        "ggml-cpu has a destructor function, which `any` would run for variants that the CPU lacks",
        "use atexit or a static object in its place, or select presets by their feature codes",
    )


class _Strings:
    def __init__(self, table: bytes | bytearray) -> None:
        self.table = bytearray(table)

    def at(self, offset: int) -> str:
        return self.table[offset : self.table.index(0, offset)].decode("latin-1")

    def add(self, text: str) -> int:
        self.table += text.encode("latin-1") + b"\0"
        return len(self.table) - len(text) - 1


class Elf:
    _SECTION, _SYMBOL = struct.Struct("<IIQQQQII16x"), struct.Struct("<IBxH16x")
    _PROGBITS, _SYMTAB, _INIT_ARRAY, _FINI_ARRAY, _GROUP = 1, 2, 14, 15, 17
    _EXECUTABLE, _RETAIN, _GLOBAL_FUNCTION = 4, 0x200000, 0x12

    def __init__(self, content: bytes) -> None:
        self._data = bytearray(content)
        start, count, self._names_index = struct.unpack_from("<40xQ12xHH", content)
        self._places = [start + index * self._SECTION.size for index in range(count)]
        self._sections = [self._SECTION.unpack_from(content, place) for place in self._places]
        *_, offset, size, self._strings_index, _ = next(s for s in self._sections if s[1] == self._SYMTAB)
        self._symbols = range(offset, offset + size, self._SYMBOL.size)
        self._tables = {
            index: _Strings(content[self._sections[index][4] :][: self._sections[index][5]])
            for index in (self._strings_index, self._names_index)
        }

    def _each_symbol(self) -> Iterator[tuple[int, str, int, int]]:
        for place in self._symbols:
            name, info, section = self._SYMBOL.unpack_from(self._data, place)
            yield place, self._tables[self._strings_index].at(name), info, section

    def defined(self) -> dict[str, bool]:
        """Each name that the linker would match in other files, and whether it is a plain function's."""
        # Of two groups with one signature the linker keeps one, even if the signature is a local symbol.
        signatures = {self._symbols[section[7]] for section in self._sections if section[1] == self._GROUP}
        return {
            name: info == self._GLOBAL_FUNCTION
            for place, name, info, section in self._each_symbol()
            if name and ((info >> 4 and section) or place in signatures)
        }

    def renamed(self, symbols: dict[str, str], section_name: Callable[[Role], str]) -> bytes:
        data, names = self._data, self._tables[self._names_index]
        for place, name, _, _ in list(self._each_symbol()):
            if name in symbols:
                struct.pack_into("<I", data, place, self._tables[self._strings_index].add(symbols[name]))
        for place, (_, kind, flags, *_) in zip(self._places, self._sections, strict=True):
            if kind == self._FINI_ARRAY:
                raise _no_destructors()
            if flags & self._EXECUTABLE:
                struct.pack_into("<I", data, place, names.add(section_name(Role.CODE)))
            elif kind == self._INIT_ARRAY:
                # As plain data, which the linker would drop without this flag.
                offset = names.add(section_name(Role.INITIALISERS))
                struct.pack_into("<IIQ", data, place, offset, self._PROGBITS, flags | self._RETAIN)
        for index, strings in self._tables.items():
            struct.pack_into("<QQ", data, self._places[index] + 24, len(data), len(strings.table))
            data += strings.table
        return bytes(data)


class Coff:
    _SECTION, _SYMBOL = struct.Struct("<8s28xI"), struct.Struct("<8s4xhHBB")
    _CODE, _COMDAT, _EXTERNAL, _FUNCTION = 0x20, 0x1000, 2, 0x20

    def __init__(self, content: bytes) -> None:
        count, start, symbols = struct.unpack_from("<2xH4xII", content)
        self._places = [20 + index * self._SECTION.size for index in range(count)]
        self._symbols = range(start, start + symbols * self._SYMBOL.size, self._SYMBOL.size)
        self._data, self._strings = (
            bytearray(content[: self._symbols.stop]),
            _Strings(content[self._symbols.stop :]),
        )

    def _each_external(self) -> Iterator[tuple[int, str, int, int]]:
        auxiliary = 0
        for place in self._symbols:
            if auxiliary:
                auxiliary -= 1
                continue
            name, section, kind, storage, auxiliary = self._SYMBOL.unpack_from(self._data, place)
            if storage == self._EXTERNAL:
                is_long = name[:4] == bytes(4)
                text = self._strings.at(int.from_bytes(name[4:], "little")) if is_long else _short(name)
                yield place, text, section, kind

    def defined(self) -> dict[str, bool]:
        flags = [self._SECTION.unpack_from(self._data, place)[1] for place in self._places]
        return {
            name: kind == self._FUNCTION and not flags[section - 1] & self._COMDAT
            for _, name, section, kind in self._each_external()
            if section > 0
        }

    def renamed(self, symbols: dict[str, str], section_name: Callable[[Role], str]) -> bytes:
        for place, name, _, _ in list(self._each_external()):
            if name in symbols:
                struct.pack_into("<II", self._data, place, 0, self._strings.add(symbols[name]))
        for place in self._places:
            field, flags = self._SECTION.unpack_from(self._data, place)
            name = self._strings.at(int(_short(field)[1:])) if field.startswith(b"/") else _short(field)
            if name.startswith(".dtors"):
                raise _no_destructors()
            if flags & self._CODE:
                # The linker pairs a function with its unwind tables by what follows the `$`.
                name = section_name(Role.CODE) + "".join(name.partition("$")[1:])
            elif name.startswith(".ctors"):
                name = section_name(Role.INITIALISERS)
            else:
                continue
            struct.pack_into("8s", self._data, place, f"/{self._strings.add(name)}".encode())
        struct.pack_into("<I", self._strings.table, 0, len(self._strings.table))
        return bytes(self._data + self._strings.table)


def _short(field: bytes) -> str:
    return field.rstrip(b"\0").decode("latin-1")
