"""The audit of one binary."""

from pathlib import Path
from typing import Any

from llamake.audit import formats, instructions, linking, paths
from llamake.audit.findings import Findings
from llamake.audit.program import Program
from llamake.audit.rules import Promise
from llamake.audit.symbols import Symbols
from llamake.base import files
from llamake.matrix.preset import Preset

FORMAT = 1


def audit(binary: Path, promise: Promise, symbols: Path | None = None, name: str = "") -> dict[str, Any]:
    """The verdict on a binary that passes; else an error with every fault, which calls the file `name`."""
    preset, name = promise.preset, name or str(binary)
    program = formats.read(binary, name)
    findings = Findings(notes=list(promise.notes))
    _check_identity(program, preset, findings)
    findings.conclude(name, preset.name)

    instructions.check(program, promise, Symbols(program, symbols).function_at, findings)
    glibc = linking.check(program, promise.linking, findings)
    paths.check_telling(program, promise.linking.foreign_paths, findings)
    if promise.linking.device_code:
        from llamake.audit import device

        device.check(program, promise.linking.device_code, preset.config, findings)
    if program.symbols:
        findings.notes.append("it is not stripped")
    findings.conclude(name, preset.name)
    return {
        "format": FORMAT,
        "preset": preset.name,
        "status": "passed",
        "sha256": files.file_digest(binary),
        "needs": {"libraries": sorted(set(program.libraries)), "glibc": glibc},
        "notes": findings.notes,
    }


def _check_identity(program: Program, preset: Preset, findings: Findings) -> None:
    if (program.arch, program.os) != (preset.arch, preset.os):
        findings.fault(
            f"it is {program.format} for {program.arch} {program.os}, not for {preset.arch} {preset.os}",
            "name the preset that it was built for",
        )
    elif not program.is_executable or not any(
        section.is_code and section.size for section in program.sections
    ):
        findings.fault(
            f"it is {program.format}, but no executable",
            "give the linked program, not a library or an object",
        )
