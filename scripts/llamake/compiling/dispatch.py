"""Joins several ggml-cpu variants in one binary.

Every global of a variant gets its code as a suffix, inline functions included, so that no variant's code
serves another. Its code goes in a section of its own, for the audit. The rest of the program calls ggml-cpu
through a table, which scripts/helpers/pick.c fills at the start.
"""

from pathlib import Path

from llamake.base import archives, files
from llamake.cache.actions import own_code
from llamake.compiling import helpers, objects
from llamake.compiling.objects import Role
from llamake.matrix.lattice import Lattices
from llamake.matrix.preset import Preset
from llamake.presets.components import Component, Kind

FOLDER = "dispatch"
_JUMPS = {
    "x86_64": "jmp *{0}(%rip)",
    # x16 is the register that any jump between functions may overwrite.
    "aarch64": "adrp x16, {0}\nldr x16, [x16, :lo12:{0}]\nbr x16",
}


class Dispatch:
    """What the variants add to a link whose recorded command is `command`."""

    def __init__(
        self, preset: Preset, parts: list[Component], lattices: Lattices, command: list[str]
    ) -> None:
        self._preset = preset
        self._parts = [part for part in parts if part.kind is Kind.CPU]
        self.library = next(filter(self._parts[0].owns, command))
        self._pick = helpers.detecting("pick.c", Lattices({preset.arch: lattices[preset.arch]}))
        ours = ("pick.c.o", "tables.s.o", *(f"{code}.a" for code in preset.codes))
        at = command.index(self.library)
        rest = (word for word in command[at:] if word != self.library)
        self.link = [*command[:at], *(f"{FOLDER}/{name}" for name in ours), *rest]
        """The command, with the pick and the variants in ggml-cpu's place."""
        self.functions: list[str] = []
        """After `prepare`, those that the rest of the program can call."""
        self.inputs = {
            "pick": {name: files.digest(text) for name, text in self._pick.items()},
            "code": own_code(),
        }

    def commands(self, programs: Path) -> dict[str, list[str]]:
        """Those that run between `prepare` and the link. An archive's objects are listed in a file."""
        compiling = {
            name: [str(programs / "cc"), "-c", f"{FOLDER}/{name}", "-o", f"{FOLDER}/{name}.o"]
            for name in ("pick.c", "tables.s")
        }
        return compiling | {
            code: [str(programs / "ar"), "qcs", f"{FOLDER}/{code}.a", f"@{FOLDER}/{code}.txt"]
            for code in self._preset.codes
        }

    def prepare(self, build: Path) -> None:
        functions = [
            _isolate(self._preset, part.preset, archives.read(part.archive, self.library) or b"", build)
            for part in self._parts
        ]
        for name, text in self._pick.items():
            files.write(build / FOLDER / name, text)
        self.functions = sorted(set.intersection(*functions))
        files.write(build / FOLDER / "tables.s", _tables(self._preset, self.functions))


def _isolate(preset: Preset, variant: Preset, library: bytes, build: Path) -> set[str]:
    """Returns the names that its functions had."""
    code, members = variant.config, list(objects.members(library))
    defined = {name: is_function for member in members for name, is_function in member.defined().items()}
    symbols = {name: f"{name}.{code}" for name in defined}
    sections = {Role.CODE: variant.section, Role.INITIALISERS: _initialisers(preset, code)}
    names = [f"{FOLDER}/{code}/{index}.o" for index in range(len(members))]
    for name, member in zip(names, members, strict=True):
        files.write(build / name, member.renamed(symbols, sections.__getitem__))
    files.write(build / FOLDER / f"{code}.txt", "\n".join(names))
    return {name for name, is_function in defined.items() if is_function}


def _initialisers(preset: Preset, code: str, part: str = "m") -> str:
    """An ELF linker marks both ends of a section. Windows' sorts sections by what follows the `$`."""
    return f"llamake_init_{code}" if preset.platform.system.format == "ELF" else f".llamake${code}${part}"


def _tables(preset: Preset, functions: list[str]) -> str:
    is_elf, jump = preset.platform.system.format == "ELF", _JUMPS[preset.arch]
    lines = ['.section .note.GNU-stack,"",%progbits'] if is_elf else []
    lines += [".text", ".p2align 2"]
    for index, name in enumerate(functions):
        lines += [f'.globl "{name}"', f'"{name}":', jump.format(f"llamake_cpu_functions+{8 * index}")]
    lines += [
        ".data",
        ".p2align 3",
        ".globl llamake_cpu_functions, llamake_cpu_functions_end, llamake_cpu_variants",
    ]
    lines += ["llamake_cpu_functions:", f".zero {8 * len(functions)}", "llamake_cpu_functions_end:"]
    ends = {code: [f"__{end}_llamake_init_{code}" for end in ("start", "stop")] for code in preset.codes}
    rows = (f".quad code.{code}, functions.{code}, {', '.join(ends[code])}" for code in preset.codes)
    lines += ["llamake_cpu_variants:", *rows, ".quad 0"]
    for code in preset.codes:
        lines += [
            ".data",
            ".p2align 3",
            f"functions.{code}:",
            *(f'.quad "{name}.{code}"' for name in functions),
        ]
        lines += [f"code.{code}:", f'.asciz "{code}"']
        if is_elf:
            # So that the section is there even if the variant has no initialiser.
            lines += [f'.section {_initialisers(preset, code)},"awR"', ".p2align 3", ".quad 0"]
            lines += [f".hidden {end}" for end in ends[code]]
        else:
            for part, end in zip("az", ends[code], strict=True):
                lines += [
                    f'.section "{_initialisers(preset, code, part)}","dw"',
                    ".p2align 3",
                    f"{end}:",
                    ".quad 0",
                ]
    return "\n".join([*lines, ""])
