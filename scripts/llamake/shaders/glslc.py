"""Compiles variants to checked SPIR-V modules, in parallel, each through the store."""

import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from llamake.base import files, process
from llamake.base.errors import LlamakeError
from llamake.base.progress import Progress
from llamake.cache import keys
from llamake.cache.store import Store
from llamake.shaders import spirv
from llamake.shaders.table import Variant
from llamake.tooling import envs
from llamake.tooling.tools import Tools

_INCLUDE = re.compile(rb'#\s*include\s*["<]([^">\n]+)[">]')


@dataclass(frozen=True)
class Module:
    variant: Variant
    data: bytes
    cached: bool
    cost_s: float
    """How long glslc took over it, now or when it was stored."""


def compile_all(variants: list[Variant], source_dir: Path, tools: Tools) -> dict[str, bytes]:
    return {module.variant.name: module.data for module in compile_modules(variants, source_dir, tools)}


def compile_modules(variants: list[Variant], source_dir: Path, tools: Tools, jobs: int = 0) -> list[Module]:
    """All the modules, in the order of `variants`; or an error for the first that failed."""
    store = Store(tools.cache)
    sources = {name: included(source_dir, name) for name in sorted({variant.source for variant in variants})}
    common = {"glslc": tools.identity("glslc"), "code": keys.code(__name__)}

    def module(variant: Variant) -> Module:
        command = [*variant.options, *variant.define_options]
        key = keys.key(
            common | {"command": command, "source": variant.source, "files": sources[variant.source]}
        )
        if hit := store.load(key):
            return Module(variant, hit[0], True, hit[1].cpu_s)
        glslc = tools.path("glslc")
        start = time.monotonic()
        try:
            data = _compile(glslc, variant, command, source_dir)
        except LlamakeError as error:
            raise LlamakeError(error.cause, f"{error.remedy}\n{version_note(glslc)}".strip()) from None
        cost_s = time.monotonic() - start
        if included(source_dir, variant.source) != sources[variant.source]:
            raise LlamakeError(
                f"{variant.source} changed while it was compiled", "run the same command again"
            )
        store.save(key, {"module": data}, cost_s)
        return Module(variant, data, False, cost_s)

    progress = Progress("shaders", "variants")
    modules = []
    with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        for done in pool.map(module, variants):
            modules.append(done)
            progress.show(len(modules), len(variants))
    return modules


def included(source_dir: Path, source: str) -> dict[str, str]:
    """The hash of a source and of all that it may include, under any defines."""
    if not (source_dir / source).is_file():
        raise LlamakeError(
            f"the shader source {source} is not in {source_dir}", "check the folder and the table"
        )
    found: dict[str, str] = {}
    pending = [source]
    while pending:
        name = os.path.normpath(pending.pop())
        if name not in found and (source_dir / name).is_file():
            text = (source_dir / name).read_bytes()
            found[name] = files.digest(text)
            pending += (str(Path(name).parent / os.fsdecode(inner)) for inner in _INCLUDE.findall(text))
    return found


def version_note(glslc: Path) -> str:
    """This glslc's version beside the pinned one: the first thing to check when a variant fails."""
    version = "unknown"
    with suppress(LlamakeError):
        version = process.run([glslc, "--version"], "glslc").strip().partition("\n")[0] or version
    pinned = envs.by_tool()["glslc"].tools["glslc"].version
    return f"this glslc is version {version}; the pinned one is shaderc {pinned}"


def _compile(glslc: Path, variant: Variant, command: list[str], source_dir: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, f"{variant.name}.spv")
        source = f"./{variant.source}" if variant.source.startswith(("-", "@")) else variant.source
        said = process.run(
            [glslc, *command, source, "-o", output], f"the shader variant {variant}", cwd=source_dir
        )
        data = output.read_bytes() if output.exists() else b""
    if why := spirv.fault(data):
        raise LlamakeError(f"the shader variant {variant} failed: glslc gave no valid module, as {why}", said)
    return data
