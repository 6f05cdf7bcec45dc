"""What a CMake build folder is told: compilers as small scripts, and `settings.cmake`."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from llamake.backends.base import Backend, Target, zig_target
from llamake.base import files, layout, process
from llamake.compiling import zig
from llamake.matrix.host import Host
from llamake.matrix.preset import Preset
from llamake.tooling.tools import Tools

COMMAND = (sys.executable, "-P", "-m", "llamake")
"""llamake itself, whatever the PATH and the working directory hold."""

# A build of one's own does not have the workflow's scrubbed environment.
_UNSET = "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH CCC_OVERRIDE_OPTIONS ZIG_LIB_DIR ZIG_LIBC"


def folder(build: Path) -> Path:
    return build / "llamake"


def language(preset: Preset) -> str:
    """The one whose runtime it links."""
    return "c" if preset.is_probe else "cxx"


def host_target() -> Target:
    """The target of programs that run during the build."""
    here = Host.here()
    return zig_target(here.arch, here.os, dynamic=True)


def programs(backend: Backend, preset: Preset, tools: Tools) -> dict[str, list[str]]:
    """The command behind each script."""
    triple = backend.target(preset).triple
    return _zig_programs(triple, tools) if triple else backend.programs(tools)


def write_programs(build: Path, backend: Backend, preset: Preset, tools: Tools) -> None:
    triple = backend.target(preset).triple
    environment = (
        zig.environment(zig.runtime_folder(triple, language(preset)), folder(build)) if triple else {}
    )
    _write_scripts(folder(build), programs(backend, preset, tools), environment)


def write_settings(
    build: Path,
    backend: Backend,
    preset: Preset,
    tools: Tools,
    cache_variables: Mapping[str, str],
    *,
    library: bool,
) -> Path:
    """Prepare a build folder. `library` says whether the backend's own library is built in it."""
    write_programs(build, backend, preset, tools)
    own = backend.library_tools() if library else ()
    facts = {
        "LLAMAKE_WORKFLOW": str(layout.WORKFLOW),
        "LLAMAKE_SOURCE": str(layout.SOURCE.absolute()),
        "LLAMAKE_ARCH": preset.arch,
        "LLAMAKE_OS": preset.os,
        "LLAMAKE_LIBRARY_TOOLS": ";".join(own).upper(),
    } | {f"LLAMAKE_TOOL_{name.upper()}": str(tools.path(name)) for name in own}
    cached = {"CMAKE_MAKE_PROGRAM": str(tools.path("ninja")), **cache_variables}
    text = "".join(f"set({name} {quote(value)})\n" for name, value in facts.items())
    text += "".join(f'set({name} {quote(value)} CACHE STRING "" FORCE)\n' for name, value in cached.items())
    files.write_if_changed(folder(build) / "settings.cmake", text)
    if library and backend.needs_shaders:
        host, triple = folder(build) / "host", host_target().triple
        _write_scripts(
            host, _zig_programs(triple, tools), zig.environment(zig.runtime_folder(triple, "cxx"), host)
        )
        files.write_if_changed(
            host / "settings.cmake", f"set(LLAMAKE_WORKFLOW {quote(str(layout.WORKFLOW))})\n"
        )
    return folder(build) / "settings.cmake"


def quote(text: str) -> str:
    """Text as one CMake argument, in which nothing is expanded."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$") + '"'


def _zig_programs(triple: str, tools: Tools) -> dict[str, list[str]]:
    compilers = {"cc": zig.command(tools, triple, "c"), "c++": zig.command(tools, triple, "cxx")}
    others = {name: [str(tools.path("zig")), name] for name in ("ar", "ranlib", "rc", "dlltool")}
    # zig compiles `rc` from source on first use. Optimising it would take minutes, for one small file.
    return compilers | others | {"rc": ["env", "ZIG_DEBUG_CMD=1", *others["rc"]]}


def _write_scripts(place: Path, commands: Mapping[str, list[str]], environment: Mapping[str, str]) -> None:
    fixed = {name: process.FIXED_ENVIRONMENT[name] for name in ("SOURCE_DATE_EPOCH", "TZ", "LC_ALL")}
    exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in {**fixed, **environment}.items())
    for name, command in commands.items():
        script = f'#!/bin/sh\nunset {_UNSET}\nexport {exports}\nexec {shlex.join(command)} "$@"\n'
        files.write(place / name, script, executable=True)
