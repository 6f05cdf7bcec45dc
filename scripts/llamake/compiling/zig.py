"""zig as a C and C++ compiler, and the runtime libraries that it builds for each target.

zig builds libc and libc++ on first use, and again for each other set of link flags. That costs more than
ggml-cpu, so every link uses FLAGS and the triple's baseline CPU, and zig's cache is itself a stored result.
"""

import shutil
import tempfile
from pathlib import Path

from llamake.base import archives, layout, process, trees
from llamake.cache import keys
from llamake.cache.store import Store
from llamake.graph.job import cpu_seconds
from llamake.tooling.tools import Tools

FLAGS = ("-O3", "-g0", "-s")

_DRIVERS = {"c": "cc", "cxx": "c++"}
_LIBRARIES = {"c": "-lc", "cxx": "-lc++"}
_NATIVE_FLAGS = ("-O", "ReleaseFast", "-fstrip")
"""FLAGS as `zig build-exe` spells them."""
_UNNEEDED = ("tmp", "z")


def runtime_folder(triple: str, language: str) -> Path:
    """Where the `runtime` rule leaves zig's cache. `language` is `c` or `cxx`."""
    return layout.BUILD / "runtime" / f"{triple}-{language}"


def runtime_stamp(triple: str, language: str) -> Path:
    """What rules depend on, since zig writes to the folder."""
    return layout.BUILD / "runtime" / f"{triple}-{language}.json"


def command(tools: Tools, triple: str, language: str = "c") -> list[str]:
    return [str(tools.path("zig")), _DRIVERS[language], "-target", triple, *FLAGS]


def environment(runtime: Path, scratch: Path) -> dict[str, str]:
    return {
        "ZIG_GLOBAL_CACHE_DIR": str(runtime.absolute()),
        "ZIG_LOCAL_CACHE_DIR": str(scratch.absolute() / "zig"),
    }


def runtime_key(tools: Tools, triple: str, language: str) -> str:
    """Without our code: zig checks its cache against its own inputs, so this result can only save time."""
    return keys.key({"runtime": [triple, language, *FLAGS], "zig": tools.identity("zig")})


def provide_runtime(tools: Tools, triple: str, language: str, folder: Path, threads: int = 1) -> float | None:
    """Fill `folder` with a cache that holds the runtime. Returns the time saved, or None if it was built."""
    store = Store(tools.cache)
    key = runtime_key(tools, triple, language)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name).absolute()
        bundle = scratch / "runtime.tar"
        if entry := store.restore(key, {"runtime": bundle}):
            archives.unpack_fresh(bundle, folder)
            return entry.cpu_s
        shutil.rmtree(folder, ignore_errors=True)
        if language == "cxx":
            provide_runtime(tools, triple, "c", folder, threads)
        start = cpu_seconds()
        _build_runtime(tools, triple, language, folder, scratch, threads)
        archives.pack(dict(trees.walk(folder, lambda path: path.name in _UNNEEDED)), bundle)
        store.save(key, {"runtime": bundle}, cpu_seconds() - start)
    return None


def _build_runtime(
    tools: Tools, triple: str, language: str, folder: Path, scratch: Path, threads: int
) -> None:
    """`zig cc` cannot be given a number of threads, so it only adds what `zig build-exe` left out."""
    (scratch / "empty.c").write_text("int main(void) { return 0; }\n")
    # Half of zig's jobs wait for the others, and more late in libc++: -j5 keeps little over one core busy.
    jobs = f"-j{4 * threads + 1}"
    native = [tools.path("zig"), "build-exe", jobs, "-target", triple, *_NATIVE_FLAGS, _LIBRARIES[language]]
    for words in (native, [*command(tools, triple, language), "-o", "empty"]):
        process.run(
            [*words, "empty.c"],
            f"building zig's runtime for {triple}",
            cwd=scratch,
            env=environment(folder, scratch),
        )
