"""The CMake build folder of one component: configuring it, and compiling in it through ccache."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from llamake.base import files, layout, process, secrets, trees
from llamake.base.progress import Progress
from llamake.cache import actions
from llamake.cache.actions import Action
from llamake.cache.store import CCACHE, make_shared, writing_to
from llamake.compiling import reads, settings
from llamake.compiling.ninja import Graph
from llamake.presets.components import Component
from llamake.tooling.tools import Tools

_STATUS = re.compile(r"\[(\d+)/(\d+)\] ")
_NO_INPUTS = ("CMakeFiles", "cmake_install.cmake", ".ninja_log", ".ninja_deps", "zig", "llamake-temp")
"""What CMake, Ninja, zig and ccache keep in the folder for themselves."""


class Build:
    def __init__(
        self,
        part: Component,
        tools: Tools,
        variables: Mapping[str, str],
        inputs: Mapping[str, object],
        names: object = None,
    ) -> None:
        """`inputs` has the hashes of all that configuring could read.

        `names` stands for the names of those files, which decide what an `#include` finds.
        """
        self.part = part
        self.tools = tools
        self.folder = layout.scratch()
        self.graph = Graph(tools.path("ninja"), self.folder)
        self._names = names
        self.temporary = self.folder / "llamake-temp"
        located = tools.places(["ccache", *part.tools])
        # CMakeLists.txt also spells each tool's folder as a way from the build folder.
        ways = {f"way to {name}": Path(os.path.relpath(path, self.folder)) for name, path in located.items()}
        self.places = settings.places(self.folder, located | ways)
        self.configuring = Action(
            "configure",
            commands={"cmake": self._configure_command()},
            files=settings.of_build(
                self.folder, part.backend, part.preset, tools, variables, library=part.has_backend
            ),
            environment={"TMPDIR": str(self.temporary)},
            tools=tools.identities(part.tools),
            inputs={
                "share": [part.kind.value, part.shard, part.shards],
                # Also within the files above. Here a summary can name the one that changed.
                "option": self.places.marked(variables),
                # Which files to build and to keep is llamake's own work.
                "code": actions.own_code(),
                **inputs,
            },
            places=self.places,
        )

    def _configure_command(self) -> list[str | Path]:
        launchers = (f"CMAKE_{name}_COMPILER_LAUNCHER" for name in ("C", "CXX", "CUDA", "HIP"))
        variables = {
            "LLAMAKE_SETTINGS": settings.file(self.folder),
            "CMAKE_TOOLCHAIN_FILE": layout.TOOLCHAINS / self.part.toolchain_file,
            # Or else Ninja would configure for ever where a file's time is ahead of this machine's clock.
            "CMAKE_SUPPRESS_REGENERATION": "ON",
            **dict.fromkeys(launchers, self.tools.path("ccache")),
            **self.part.variables,
        }
        return [
            *(self.tools.path("cmake"), "-S", layout.WORKFLOW, "-B", self.folder, "-G", "Ninja"),
            *(f"-D{name}={value}" for name, value in variables.items()),
            *("--trace-expand", "--trace-format=json-v1", f"--trace-redirect={self.temporary / 'trace'}"),
        ]

    def configure(self) -> str:
        """Returns what CMake printed."""
        self.configuring.prepare()
        self.temporary.mkdir()
        return self.configuring.call("cmake", f"configuring {self.part.name}", self._ccache_environment())

    def configure_reads(self) -> set[Path]:
        return reads.traced(self.temporary / "trace", self.folder)

    def unpinned(self, paths: Iterable[Path]) -> set[Path]:
        """Less the files of tools, for which the tools' identities stand.

        A compiled file from the remote cache lists the headers in the cache of the user who made it.
        """
        programs, pinned = set(self.tools.overrides.values()), self.tools.folder_names(self.part.tools)
        own = (path for path in paths if not path.is_relative_to(self.tools.folder) and path not in programs)
        return {path for path in own if pinned.isdisjoint(path.parts)}

    def lasting(self, paths: Iterable[Path]) -> set[Path]:
        """Less those, and less the files of this folder."""
        return {path for path in self.unpinned(paths) if not path.is_relative_to(self.folder)}

    def compile(self, targets: Sequence[str], threads: int, **variables: str) -> None:
        progress = Progress(self.part.name, "files")

        def watch(line: str) -> None:
            process.log.debug("%s", secrets.public(line.rstrip()))
            if status := _STATUS.match(line):
                progress.show(int(status[1]), int(status[2]))

        if targets:
            process.run(
                [self.tools.path("ninja"), f"-j{threads}", *targets],
                f"compiling {self.part.name}",
                cwd=self.folder,
                env={**self._ccache_environment(), **self.configuring.environment, **variables},
                watch=watch,
            )

    def told(self, name: str) -> str:
        """What CMakeLists.txt wrote down: the files `program` and `core` of two links, or all `programs`."""
        return (settings.folder(self.folder) / f"{name}.txt").read_text()

    def names(self) -> str:
        """Stands for the name of every file that a compiler could find, those generated so far included."""
        generated = trees.walk(self.folder, lambda path: path.name in _NO_INPUTS)
        return files.data_digest([self._names, [name for name, _ in generated]])

    def counts(self) -> dict[str, int]:
        """How many files were compiled, and how many ccache had."""
        log = self.temporary / "ccache.log"
        calls = (
            [call.split() for call in log.read_text(errors="replace").split("# ")[1:]] if log.exists() else []
        )
        reused = sum(any(word.endswith("_cache_hit") for word in call) for call in calls)
        return {"compiled": len(calls) - reused, "reused": reused}

    def _ccache_environment(self) -> dict[str, str]:
        cache = self.tools.cache
        with writing_to(cache):
            make_shared(cache, cache / CCACHE)
        # ccache sees only our scripts, so it is told what stands behind them.
        scripts = [self.configuring.files[settings.folder(self.folder) / name] for name in ("cc", "c++")]
        compiler = [
            self.places.marked(scripts),
            self.tools.identities(self.part.compiler_tools),
            process.passed_environment(),
        ]
        return {
            "CCACHE_DIR": str(cache / CCACHE),
            "CCACHE_CONFIGPATH": os.devnull,
            "CCACHE_TEMPDIR": str(self.temporary),
            "CCACHE_STATSLOG": str(self.temporary / "ccache.log"),
            "CCACHE_BASEDIR": str(layout.BUILD.absolute()),
            "CCACHE_NOHASHDIR": "1",
            # ccache's direct mode checks the headers that were read, and so misses a new one that would now
            # be found first. It hashes this variable in that mode alone. So after a file is added or removed,
            # ccache runs the preprocessor, and reuses each object whose preprocessed text is the same.
            "OBJCPLUS_INCLUDE_PATH": f"/nonexistent/{self.names()}",
            # ccache leaves a mapped folder out of its hash by itself, but not in nvcc's spelling.
            "CCACHE_IGNOREOPTIONS": '-Xcompiler="-ffile-prefix-map=*',
            # A tool's identity stands for its headers, so a result serves a cache at any other path too.
            "CCACHE_IGNOREHEADERS": str(self.tools.folder),
            "CCACHE_COMPILERCHECK": f"string:{files.data_digest(compiler)}",
            "CCACHE_MAXSIZE": "0",
            "CCACHE_UMASK": f"{~cache.stat().st_mode & 0o777:03o}",
        }
