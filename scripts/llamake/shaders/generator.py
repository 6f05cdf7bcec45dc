"""The variant table of the llama.cpp being built, from its own generator.

The generator is run with a glslc that only records its arguments. Besides the table, that yields the
header and the lookup arrays that ggml-vulkan needs.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from llamake.base import files, process
from llamake.base.errors import LlamakeError
from llamake.shaders.table import Variant

FOLDER = "ggml/src/ggml-vulkan/vulkan-shaders"
TARGET = "vulkan-shaders-gen"
HEADER = "ggml-vulkan-shaders.hpp"

_RECORDER = """#!/bin/sh
for word; do
    case $previous in -o) output=$word ;; -MF) : > "$word" ;; esac
    previous=$word
done
printf '%s\\0' "$@" > "$output"
"""
_DEFINITION = re.compile(r"const uint64_t (\w+)_len = \d+;\s*const unsigned char \1_data\[\d*\] = \{[^}]*\};")
_UNSUPPORTED = re.compile(r"(\w+) not supported by glslc")


@dataclass(frozen=True)
class Table:
    variants: list[Variant]
    header: str
    lookups: str
    """The generated C++, less the modules themselves."""
    missing: list[str]
    """The extensions that glslc lacks. Their variants are not in the table."""

    def write(self, path: Path) -> None:
        files.write_json(path, asdict(self))

    @classmethod
    def read(cls, path: Path) -> "Table":
        data = json.loads(path.read_bytes())
        return cls(**data | {"variants": [Variant(**variant) for variant in data["variants"]]})


def missing_extensions(configure_output: str) -> list[str]:
    return sorted(set(_UNSUPPORTED.findall(configure_output)))


def check_accepted(missing: Iterable[str], accepted: list[str], note: str) -> None:
    if lost := [name for name in missing if name.lower() not in accepted]:
        raise LlamakeError(
            f"glslc does not support {', '.join(lost)}, so fast shaders would be left out",
            f"{note}\nuse a newer glslc, or accept the loss: accept_missing: [{', '.join(lost)}]",
        )


def record(generator: Path, sources: Path, scratch: Path, missing: list[str]) -> Table:
    recorder, recordings = scratch / "record", scratch / "recordings"
    files.write(recorder, _RECORDER, executable=True)
    recordings.mkdir()
    common: list[str | Path] = [generator, "--output-dir", recordings, "--target-hpp", scratch / HEADER]
    process.run(common, "listing the shader variants")
    lookups = []
    for source in sorted(sources.glob("*.comp")):
        code = scratch / "generated.cpp"
        command = [*common, "--glslc", recorder, "--source", source.name, "--target-cpp", code]
        process.run(command, f"listing the variants of {source.name}", cwd=sources)
        lookups += [line for line in _DEFINITION.sub("", code.read_text()).splitlines() if line.strip()]
    variants = [_variant(path) for path in sorted(recordings.glob("*.spv"))]
    header = (scratch / HEADER).read_text()
    declared = set(re.findall(r"unsigned char (\w+)_data\[\]", header))
    odd = sorted(declared ^ {variant.name for variant in variants})
    if odd or not variants:
        raise LlamakeError(
            f"{TARGET} does not compile the variants that it declares: {', '.join(odd[:10])}",
            f"check that each source that it names is in {FOLDER}",
        )
    code_lines = [line for line in lookups if not line.startswith("#include")]
    return Table(variants, header, "\n".join([f'#include "{HEADER}"', *code_lines, ""]), missing)


def _variant(recording: Path) -> Variant:
    words = iter(recording.read_text().split("\0")[:-1])
    source, defines, options = "", {}, []
    for word in words:
        if word in ("-o", "-MF"):
            next(words)
        elif word.startswith("-D"):
            name, _, defines[name] = word[2:].partition("=")
        elif not word.startswith("-"):
            source = word
        elif word != "-MD":
            options.append(word)
    return Variant(recording.stem, source, defines, tuple(options))
