"""The modules as sources for ggml-vulkan. The assembler includes their bytes, which spares 189 MB of hex."""

from collections.abc import Mapping

from llamake.base import files, layout
from llamake.shaders.generator import HEADER, Table

FOLDER = layout.BUILD / "shaders"
TABLE = FOLDER / "table.json"
FILES = {name: FOLDER / name for name in (HEADER, "lookups.cpp", "modules.S", "modules.bin")}

_SECTION = """#ifdef _WIN32
.section .rdata,"dr"
#else
.section .note.GNU-stack,"",%progbits
.section .rodata.spirv,"a"
#endif
.p2align 4
modules: .incbin "modules.bin"
"""


def write(table: Table, modules: Mapping[str, bytes]) -> None:
    labels, lengths, offset = [], [], 0
    for name, data in modules.items():
        labels.append(f".globl {name}_data\n.set {name}_data, modules + {offset}\n")
        lengths.append(f"const uint64_t {name}_len = {len(data)};\n")
        offset += len(data)
    include, _, arrays = table.lookups.partition("\n")
    files.write(FILES[HEADER], table.header)
    files.write(FILES["lookups.cpp"], "".join([include, "\n", *lengths, arrays]))
    files.write(FILES["modules.S"], "".join([_SECTION, *labels]))
    files.write(FILES["modules.bin"], b"".join(modules.values()))
