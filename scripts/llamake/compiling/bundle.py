"""The SDK as an archive: its one library under each of upstream's names, and the files that go with it."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from llamake.base import archives, files, process, trees
from llamake.compiling import sdk
from llamake.matrix.preset import Preset
from llamake.tooling.tools import Tools

_MACHINES = {"x86_64": ("x64", "i386:x86-64"), "aarch64": ("arm64", "arm64")}
"""As the linker and dlltool spell them."""


def lay_out(component: Path, licences: Mapping[str, bytes], scratch: Path) -> Path:
    """A folder with all but the library."""
    archives.unpack(component, scratch)
    for name, text in licences.items():
        files.write(scratch / sdk.FOLDER / name, text)
    return scratch / sdk.FOLDER


def write(
    preset: Preset, folder: Path, library: Path, exports: list[str], tools: Tools, target: Path
) -> None:
    """`folder` is from `lay_out`. The result is a tar file, or for Windows a zip file."""
    real, *names = (folder / "names.txt").read_text().split()
    (folder / "names.txt").unlink()
    lib, top = folder / "lib", preset.product.stem
    shutil.copy(library, lib / real)
    if is_windows := preset.platform.system.format == "PE":
        _forward(preset, lib, real, names, exports, tools)
    members = {f"{top}/{name}": path for name, path in trees.walk(folder)}
    if is_windows:
        archives.pack_zip(members, target)
        return
    aliases = {f"lib{name}{suffix}" for name in names for suffix in (".so", real.removeprefix("libllama"))}
    archives.pack(members, target, {f"{top}/lib/{alias}": real for alias in aliases - {real}})


def _forward(
    preset: Preset, lib: Path, real: str, names: list[str], exports: list[str], tools: Tools
) -> None:
    """Windows has no links, so each other name is a DLL without code that forwards every function."""
    for_linker, for_dlltool = _MACHINES[preset.arch]

    def call(text: str, *words: str) -> None:
        (lib / "list.def").write_text(text)
        process.run([tools.path("zig"), *words], f"making the libraries of {preset.name}", cwd=lib)
        (lib / "list.def").unlink()

    listed = f"LIBRARY {real}\nEXPORTS\n" + "".join(f"{name}\n" for name in exports)
    call(listed, "dlltool", "-m", for_dlltool, "-d", "list.def", "-l", "imports")
    imports = (lib / "imports").read_bytes()
    forwarded = "EXPORTS\n" + "".join(f"{name} = {Path(real).stem}.{name}\n" for name in exports)
    for name in names:
        if f"{name}.dll" != real:
            options = ["/dll", "/noentry", "/noimplib", "/timestamp:0", f"/machine:{for_linker}"]
            # Without an input, the linker would write no DLL. It takes nothing from this one.
            call(forwarded, "lld-link", *options, "imports", "/def:list.def", f"/out:{name}.dll")
        # MSVC and MinGW read the same format, under their own names.
        for spelling in (f"{name}.lib", f"lib{name}.dll.a"):
            files.write(lib / spelling, imports)
    (lib / "imports").unlink()
