"""SPIR-V modules as a C++ header, in ggml's form."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from llamake.base import files

BYTES_PER_LINE = 12


def write(path: Path, modules: Mapping[str, bytes]) -> None:
    with files.aside(path) as temporary, temporary.open("w") as file:
        file.write("#include <cstdint>\n\n")
        for name, data in sorted(modules.items()):
            file.write(f"unsigned char {name}_data[] = {{\n")
            file.writelines(_rows(data))
            file.write(f"\n}};\nconst uint64_t {name}_len = {len(data)};\n\n")


def _rows(data: bytes) -> Iterator[str]:
    for start in range(0, len(data), BYTES_PER_LINE):
        row = data[start : start + BYTES_PER_LINE]
        yield f"0x{row.hex(',').replace(',', ',0x')}," + "\n" * (len(row) == BYTES_PER_LINE)
