"""The GPU code in a program."""

import re
import struct
import zlib

import lz4.block
import zstandard

from llamake.audit import cuda, rocm
from llamake.audit.findings import Findings
from llamake.audit.program import Program

_REMEDY = "the backend's library was not linked, or was compiled for another GPU"

# The magic number, a version 1.x, the generator, the bound, a zero, and OpCapability.
_SPIRV = re.compile(rb"\x03\x02\x23\x07\0.\x01\0.{8}\0{4}\x11\0\x02\0", re.DOTALL)


def check(program: Program, kind: str, config: str, findings: Findings) -> None:
    if kind == "spirv":
        if modules := sum(1 for _ in _SPIRV.finditer(program.data)):
            findings.notes.append(f"device code: {modules} SPIR-V modules")
        else:
            findings.fault("it holds no SPIR-V module", "ggml-vulkan or its shaders were not linked")
        return
    try:
        if kind == "cuda":
            _judge(cuda.units(program), f"sm_{config.rstrip('af')}", findings)
        else:
            _judge(list(rocm.units(program)), config, findings)
    except (struct.error, ValueError, zlib.error, zstandard.ZstdError, lz4.block.LZ4BlockError) as error:
        findings.fault(f"its device code is damaged: {error}", "build it again")


def _judge(units: list[set[str]], wanted: str, findings: Findings) -> None:
    """`units` are the architectures that each compiled file holds code for."""
    if not units:
        findings.fault(f"it holds no device code for {wanted}, nor for any other GPU", _REMEDY)
    elif lacking := [unit for unit in units if wanted not in unit]:
        held = ", ".join(sorted(set().union(*lacking))) or "nothing"
        findings.fault(
            f"it holds no device code for {wanted}, only for {held}, "
            f"in {len(lacking)} of its {len(units)} kernel files",
            _REMEDY,
        )
    else:
        findings.notes.append(f"device code: {len(units)} kernel files for {wanted}")
