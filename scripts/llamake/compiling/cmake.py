"""A CMake build folder of one component, and what Ninja knows about it."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from llamake.base import files, layout, process
from llamake.base.progress import Progress
from llamake.cache.store import make_shared, writing_to
from llamake.compiling import toolchain
from llamake.presets.components import Component, Kind
from llamake.tooling.tools import Tools

CCACHE = "ccache-v1"

_STATUS = re.compile(r"\[(\d+)/(\d+)\] ")


def recipe_files(component: Component) -> dict[str, str]:
    """The hashes of llamake's own files that take part in a component's build."""
    paths = [layout.WORKFLOW / "CMakeLists.txt", *layout.TOOLCHAINS.glob("*.cmake")]
    if component.kind is Kind.PROBE:
        paths += (layout.WORKFLOW / "scripts" / "probes").iterdir()
    return {path.relative_to(layout.WORKFLOW).as_posix(): files.file_digest(path) for path in paths}


class Build:
    def __init__(self, component: Component, tools: Tools, folder: Path) -> None:
        self.component = component
        self.tools = tools
        self.folder = folder
        self._environment = _ccache_environment(component, tools, folder) | {"TMPDIR": str(folder)}

    def configure(self, cache_variables: Mapping[str, str]) -> str:
        """Returns what CMake printed."""
        part = self.component
        settings = toolchain.write_settings(
            self.folder,
            part.backend,
            part.preset,
            self.tools,
            cache_variables,
            library=part.kind is Kind.LIBRARY,
        )
        variables = {
            "LLAMAKE_SETTINGS": settings,
            "CMAKE_TOOLCHAIN_FILE": layout.TOOLCHAINS / part.backend.toolchain_file,
            **{
                f"CMAKE_{name}_COMPILER_LAUNCHER": self.tools.path("ccache")
                for name in ("C", "CXX", "CUDA", "HIP")
            },
            **part.variables,
        }
        definitions = [f"-D{name}={value}" for name, value in variables.items()]
        return process.run(
            [self.tools.path("cmake"), "-S", layout.WORKFLOW, "-B", self.folder, "-G", "Ninja", *definitions],
            f"configuring {part.name}",
            env=self._environment,
        )

    def build(self, targets: Iterable[str], threads: int) -> None:
        progress = Progress(self.component.name, "files")

        def watch(line: str) -> None:
            process.log.debug("%s", line.rstrip())
            if status := _STATUS.match(line):
                progress.show(int(status[1]), int(status[2]))

        command = [str(self.tools.path("ninja")), f"-j{threads}", *targets]
        process.run(
            command, f"compiling {self.component.name}", cwd=self.folder, env=self._environment, watch=watch
        )

    @property
    def program(self) -> str:
        """The file that the link makes, relative to the folder."""
        return (toolchain.folder(self.folder) / "program.txt").read_text()

    def command(self, output: str) -> list[str]:
        """The words of the one command that makes an output."""
        edges = json.loads(self._ask("compdb", "-x"))
        words = shlex.split(next(edge["command"] for edge in edges if edge["output"] == output))
        return [word for word in words if word not in (":", "&&")]

    def inputs(self, output: str) -> list[str]:
        """The files that an output is directly made from: those within the folder, relative to it."""
        section = self._ask("query", output).partition("  outputs:")[0]
        names = re.findall(r"^    (?:\| )?(?!\|)(.+)$", section, re.MULTILINE)
        paths = (self.folder / name for name in names)
        return [
            path.relative_to(self.folder).as_posix() for path in paths if path.is_relative_to(self.folder)
        ]

    def reads(self, targets: Iterable[str]) -> set[str]:
        """The files of the source tree that configuring and building those targets read."""
        declared = shlex.split(self._ask("inputs", "build.ninja", *targets))
        included = re.findall(r"^    (.+)$", self._ask("deps"), re.MULTILINE)
        source = f"{layout.SOURCE.resolve()}/"
        paths = (os.path.realpath(self.folder / name) for name in {*declared, *included})
        return {path.removeprefix(source) for path in paths if path.startswith(source)}

    def compiled(self) -> dict[str, int]:
        """How many files the compiler saw, and how many ccache had."""
        log = self.folder / "ccache.log"
        results = log.read_text(errors="replace").split() if log.exists() else []
        return {
            "compiled": results.count("cache_miss"),
            "reused": sum(r.endswith("_cache_hit") for r in results),
        }

    def durations(self) -> list[float]:
        """The seconds that each command of the build took."""
        rows = (self.folder / ".ninja_log").read_text(errors="replace").splitlines()[1:]
        return [(int(end) - int(start)) / 1000 for start, end, *_ in map(str.split, rows)]

    def _ask(self, tool: str, *arguments: str) -> str:
        command = [str(self.tools.path("ninja")), "-t", tool, *arguments]
        return process.run(command, "reading the build graph", cwd=self.folder, watch=lambda _: None)


def _ccache_environment(component: Component, tools: Tools, folder: Path) -> dict[str, str]:
    with writing_to(tools.cache):
        make_shared(tools.cache, tools.cache / CCACHE)
    # ccache sees only our scripts, so it is told what stands behind them.
    command = toolchain.programs(component.backend, component.preset, tools)["c++"][1:]
    compiler = [
        command,
        [tools.identity(name) for name in component.compiler_tools],
        process.passed_environment(),
    ]
    return {
        "CCACHE_DIR": str(tools.cache / CCACHE),
        "CCACHE_CONFIGPATH": os.devnull,
        "CCACHE_TEMPDIR": str(folder / "ccache"),
        "CCACHE_STATSLOG": str(folder / "ccache.log"),
        "CCACHE_BASEDIR": str(layout.BUILD.absolute()),
        "CCACHE_NOHASHDIR": "1",
        # Spares ggml-cpu, which is compiled so often, a run of the preprocessor for each file.
        "CCACHE_DEPEND" if component.kind is Kind.CPU else "CCACHE_NODEPEND": "1",
        # ccache leaves a mapped folder out of its hash by itself, but not in nvcc's spelling.
        "CCACHE_IGNOREOPTIONS": '-Xcompiler="-ffile-prefix-map=*',
        "CCACHE_COMPILERCHECK": f"string:{files.data_digest(compiler)}",
        "CCACHE_MAXSIZE": "0",
        "CCACHE_UMASK": f"{~tools.cache.stat().st_mode & 0o777:03o}",
    }
