"""Reads the symbols of ELF and COFF object files, and renames those and the sections.

zig's objcopy renames nothing, and LLVM's cannot rename a section of a COFF file. New names are added to the
end of a string table, so nothing else in a file moves.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from llamake.base.errors import LlamakeError

DEFAULT_PRIORITY = 65535
"""That of an initialiser which names none. It runs last."""
BY_FEATURE_CODE = "or select presets by their feature codes"

_ARCHIVE_HEADER = 60
_BIG_COFF = b"\0\0\xff\xff\x02\0"


class Definition(NamedTuple):
    is_function: bool
    is_weak: bool = False
    """Whether it gives way to another definition."""
    is_inline: bool = False
    """Whether it is one of many equal definitions, as those of a template are. Such a one is weak too."""
    is_hidden: bool = False
    """Whether it stays within a shared library."""

    @property
    def is_exported_function(self) -> bool:
        return self.is_function and not (self.is_weak or self.is_hidden)


class Symbols(NamedTuple):
    """The names by which the linker matches an object with others."""

    defined: dict[str, Definition]
    needed: set[str]
    optional: set[str]
    """Weak references, which stay null unless something else brings in a definition."""


@dataclass(frozen=True)
class Renaming:
    suffix: str
    renamed: set[str]
    """The names that get the suffix."""
    dropped: set[str]
    """These definitions become references to those of another object."""
    code_section: str
    initialiser_section: Callable[[int], str]
    """By priority."""


def read(content: bytes) -> "list[Elf | Coff]":
    """The objects of a static library, or a single object. Other files, such as resources, have none."""
    if not content.startswith(b"!<arch>\n"):
        return _parsed(content)
    found, at = list[Elf | Coff](), len(b"!<arch>\n")
    while at < len(content):
        name, size = content[at : at + 16].strip(), int(content[at + 48 : at + 58])
        # These are the archive's own index, and its list of long names.
        if name not in (b"/", b"//", b"/SYM64/"):
            found += _parsed(content[at + _ARCHIVE_HEADER : at + _ARCHIVE_HEADER + size])
        at += _ARCHIVE_HEADER + size + size % 2
    return found


def _parsed(content: bytes) -> "list[Elf | Coff]":
    if content.startswith(b"BC\xc0\xde"):
        raise LlamakeError(
            "a file was compiled for link-time optimisation, so its symbols cannot be read",
            "`any` and the SDK need them; turn that off in cmake_args",
        )
    if content.startswith(b"\x7fELF\x02\x01") and content[16] == 1:
        return [Elf(content)]
    return [Coff(content)] if content.startswith((b"\x64\x86", b"\x64\xaa", _BIG_COFF)) else []


def _no_destructors() -> LlamakeError:
    return LlamakeError(
        "ggml-cpu has a destructor function, which `any` would run for variants that the CPU lacks",
        f"use atexit or a static object in its place, {BY_FEATURE_CODE}",
    )


def _no_gathered_section(name: str) -> LlamakeError:
    return LlamakeError(
        f"ggml-cpu has the section {name}, in which `any` would gather the entries of all its variants",
        f"register those entries from a static object, {BY_FEATURE_CODE}",
    )


class _Strings:
    def __init__(self, table: bytes | bytearray) -> None:
        self.table = bytearray(table)

    def at(self, offset: int) -> str:
        return self.table[offset : self.table.index(0, offset)].decode("latin-1")

    def add(self, text: str) -> int:
        self.table += text.encode("latin-1") + b"\0"
        return len(self.table) - len(text) - 1


class _ElfSection(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class _ElfSymbol(NamedTuple):
    place: int
    name: str
    binding: int
    kind: int
    visibility: int
    section: int
    value: int
    size: int


class Elf:
    _SECTION, _SYMBOL = struct.Struct("<IIQQQQII16x"), struct.Struct("<IBBHQQ")
    _PROGBITS, _SYMTAB, _RELA, _NOBITS = 1, 2, 4, 8
    _INIT_ARRAY, _FINI_ARRAY, _PREINIT_ARRAY, _GROUP = 14, 15, 16, 17
    _ALLOCATED, _EXECUTABLE, _IN_GROUP, _RETAIN = 2, 4, 0x200, 0x200000
    _GLOBAL, _FUNCTIONS, _HIDDEN, _COMMON = 1, (2, 10), (1, 2), 0xFFF2

    def __init__(self, content: bytes) -> None:
        self._data = bytearray(content)
        start, count, self._names_index = struct.unpack_from("<40xQ12xHH", content)
        # Where the header's fields are too small, the first section holds their values.
        first = _ElfSection(*self._SECTION.unpack_from(content, start))
        self._names_index = first.link if self._names_index == 0xFFFF else self._names_index
        self._places = [start + index * self._SECTION.size for index in range(count or first.size)]
        self._sections = [_ElfSection(*self._SECTION.unpack_from(content, place)) for place in self._places]
        table = next((section for section in self._sections if section.kind == self._SYMTAB), first)
        self._symbols, self._strings_index = range(table.offset, table.offset + table.size, 24), table.link
        self._first_global = table.info
        self._tables = {index: _Strings(self._content(index)) for index in (table.link, self._names_index)}

    def _content(self, index: int) -> bytes:
        section = self._sections[index]
        return bytes(self._data[section.offset : section.offset + section.size])

    def _symbol(self, place: int) -> _ElfSymbol:
        name, info, *rest = self._SYMBOL.unpack_from(self._data, place)
        return _ElfSymbol(place, self._tables[self._strings_index].at(name), info >> 4, info & 15, *rest)

    @cached_property
    def _globals(self) -> dict[str, _ElfSymbol]:
        return {symbol.name: symbol for symbol in map(self._symbol, self._symbols[self._first_global :])}

    @cached_property
    def symbols(self) -> Symbols:
        found = Symbols({}, set(), set())
        for name, symbol in self._globals.items():
            is_weak = symbol.binding != self._GLOBAL or symbol.section == self._COMMON
            if not symbol.section:
                (found.optional if is_weak else found.needed).add(name)
                continue
            flags = self._sections[symbol.section].flags if symbol.section < len(self._sections) else 0
            is_inline = is_weak and bool(flags & self._IN_GROUP)
            found.defined[name] = Definition(
                symbol.kind in self._FUNCTIONS, is_weak, is_inline, symbol.visibility & 3 in self._HIDDEN
            )
        return found

    def initial_value(self, name: str) -> bytes | None:
        """The bytes of a variable when the program starts. None if they hold an address."""
        symbol = self._globals[name]
        if symbol.section >= len(self._sections) or self._sections[symbol.section].kind == self._NOBITS:
            return bytes(symbol.size)
        for index, section in enumerate(self._sections):
            if (section.kind, section.info) == (self._RELA, symbol.section):
                offsets = (offset for (offset,) in struct.iter_unpack("<Q16x", self._content(index)))
                if any(0 <= offset - symbol.value < symbol.size for offset in offsets):
                    return None
        return self._content(symbol.section)[symbol.value : symbol.value + symbol.size]

    def renamed(self, renaming: Renaming) -> bytes:
        data, strings = self._data, self._tables[self._strings_index]
        groups = [section for section in self._sections if section.kind == self._GROUP]
        # Of two groups with one signature the linker keeps one, even if the signature is a local symbol.
        signatures = [self._symbol(self._symbols[group.info]) for group in groups]
        for group, signature in zip(groups, signatures, strict=True):
            if signature.name in renaming.dropped:
                # Or else the linker might keep this group, and discard the one with the definition.
                struct.pack_into("<I", data, group.offset, 0)
        for symbol in sorted({*self._globals.values(), *signatures}):
            if symbol.name in renaming.dropped:
                struct.pack_into("<BxHQQ", data, symbol.place + 4, self._GLOBAL << 4 | symbol.kind, 0, 0, 0)
            elif symbol.name in renaming.renamed or (symbol.name and not symbol.binding):
                struct.pack_into("<I", data, symbol.place, strings.add(symbol.name + renaming.suffix))
        self._rename_sections(renaming)
        for index, table in self._tables.items():
            struct.pack_into("<QQ", data, self._places[index] + 24, len(data), len(table.table))
            data += table.table
        return bytes(data)

    def _rename_sections(self, renaming: Renaming) -> None:
        names = self._tables[self._names_index]
        for place, section in zip(self._places, self._sections, strict=True):
            name = names.at(section.name)
            if section.kind == self._FINI_ARRAY:
                raise _no_destructors()
            if section.kind == self._PREINIT_ARRAY or (
                section.flags & self._ALLOCATED and name.isidentifier()
            ):
                raise _no_gathered_section(name)
            if section.flags & self._EXECUTABLE:
                struct.pack_into("<I", self._data, place, names.add(renaming.code_section))
            elif section.kind == self._INIT_ARRAY:
                digits = name.rpartition(".")[2]
                offset = names.add(
                    renaming.initialiser_section(int(digits) if digits.isdigit() else DEFAULT_PRIORITY)
                )
                # As plain data, which the linker would drop without this flag.
                struct.pack_into(
                    "<IIQ", self._data, place, offset, self._PROGBITS, section.flags | self._RETAIN
                )


class _CoffSymbol(NamedTuple):
    place: int
    name: str
    value: int
    section: int
    kind: int
    storage: int


class Coff:
    _SECTION = struct.Struct("<8s8xIII4xH2xI")
    _CODE, _COMDAT, _FUNCTION, _EXTERNAL, _WEAK = 0x20, 0x1000, 0x20, 2, 105

    def __init__(self, content: bytes) -> None:
        # An object with many sections has a longer header, and wider numbers for them.
        is_big = content.startswith(_BIG_COFF)
        header, self._symbol_form = (56, "<8sIiHBB") if is_big else (20, "<8sIhHBB")
        count, start, symbols = struct.unpack_from("<44xIII" if is_big else "<2xH4xII", content)
        self._places = [header + index * self._SECTION.size for index in range(count)]
        step = struct.calcsize(self._symbol_form)
        self._symbols = range(start, start + symbols * step, step)
        self._data = bytearray(content[: self._symbols.stop])
        self._strings = _Strings(content[self._symbols.stop :])

    def _symbol(self, place: int) -> _CoffSymbol:
        name, *rest, _ = struct.unpack_from(self._symbol_form, self._data, place)
        text = self._strings.at(int.from_bytes(name[4:], "little")) if name[:4] == bytes(4) else _short(name)
        return _CoffSymbol(place, text, *rest)

    def _each_symbol(self) -> Iterator[_CoffSymbol]:
        index = 0
        while index < len(self._symbols):
            yield self._symbol(self._symbols[index])
            # Its last byte counts the further records that belong to it.
            index += 1 + self._data[self._symbols[index] + self._symbols.step - 1]

    @cached_property
    def _globals(self) -> dict[str, _CoffSymbol]:
        return {
            each.name: each for each in self._each_symbol() if each.storage in (self._EXTERNAL, self._WEAK)
        }

    def _behind(self, symbol: _CoffSymbol) -> _CoffSymbol:
        """A weak symbol is an alias of the one that its next record names."""
        if symbol.storage != self._WEAK:
            return symbol
        return self._symbol(
            self._symbols[struct.unpack_from("<I", self._data, symbol.place + self._symbols.step)[0]]
        )

    def _flags(self, section: int) -> int:
        return int(self._SECTION.unpack_from(self._data, self._places[section - 1])[-1])

    @cached_property
    def symbols(self) -> Symbols:
        found = Symbols({}, set(), set())
        for name, symbol in self._globals.items():
            is_weak, real = symbol.storage == self._WEAK, self._behind(symbol)
            if real.section > 0:
                flags = self._flags(real.section)
                is_inline = bool(flags & self._COMDAT)
                found.defined[name] = Definition(bool(flags & self._CODE), is_weak or is_inline, is_inline)
            elif is_weak:
                found.optional.add(name)
            elif symbol.section or symbol.value:
                # An absolute value, or a common variable of that size.
                found.defined[name] = Definition(is_function=False, is_weak=True)
            else:
                found.needed.add(name)
        return found

    def initial_value(self, name: str) -> bytes | None:
        """The bytes of a variable when the program starts. None if they hold an address."""
        symbol = self._behind(self._globals[name])
        if symbol.section <= 0:
            return bytes(symbol.value)
        _, size, offset, relocations, count, _ = self._SECTION.unpack_from(
            self._data, self._places[symbol.section - 1]
        )
        # No size is recorded, so a variable is taken to reach to the next one.
        later = (each.value for each in self._each_symbol() if each.section == symbol.section)
        end = min((value for value in later if value > symbol.value), default=size)
        addresses = struct.iter_unpack("<I6x", self._data[relocations : relocations + 10 * count])
        if any(symbol.value <= at < end for (at,) in addresses):
            return None
        return bytes(self._data[offset + symbol.value : offset + end]).rstrip(b"\0") if offset else b""

    def renamed(self, renaming: Renaming) -> bytes:
        for name, symbol in self._globals.items():
            if name in renaming.dropped:
                if symbol.section > 0:
                    # The linker wants a definition in each COMDAT section.
                    flags = self._flags(symbol.section) & ~self._COMDAT
                    struct.pack_into("<I", self._data, self._places[symbol.section - 1] + 36, flags)
                form = f"<{self._symbol_form[3:-1]}"
                struct.pack_into(form, self._data, symbol.place + 8, 0, 0, symbol.kind, self._EXTERNAL)
            elif name in renaming.renamed:
                struct.pack_into(
                    "<II", self._data, symbol.place, 0, self._strings.add(name + renaming.suffix)
                )
        for place in self._places:
            field, *_, flags = self._SECTION.unpack_from(self._data, place)
            name = self._strings.at(int(_short(field)[1:])) if field.startswith(b"/") else _short(field)
            if name.startswith(".dtors"):
                raise _no_destructors()
            if name.startswith(".CRT$"):
                raise _no_gathered_section(name)
            if flags & self._CODE:
                # The linker pairs a function with its unwind tables by what follows the `$`.
                name = renaming.code_section + "".join(name.partition("$")[1:])
            elif name.startswith(".ctors"):
                name = renaming.initialiser_section(DEFAULT_PRIORITY - int(name.partition("$")[0][7:] or 0))
            else:
                continue
            struct.pack_into("8s", self._data, place, f"/{self._strings.add(name)}".encode())
        struct.pack_into("<I", self._strings.table, 0, len(self._strings.table))
        return bytes(self._data + self._strings.table)


def _short(field: bytes) -> str:
    return field.rstrip(b"\0").decode("latin-1")
