"""The CMake build folder of one component: configuring it, and compiling in it through ccache."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from llamake import backends
from llamake.backends.components import Component
from llamake.base import confinement, files, layout, process, secrets, trees
from llamake.base.progress_lines import Progress
from llamake.compile import cmake_settings, front_end, own_files, reads
from llamake.compile.boundary import Boundary
from llamake.compile.cmake_trace import Trace
from llamake.compile.ninja import Graph
from llamake.compile.recipe import Fingerprint
from llamake.store import code
from llamake.store.actions import Action
from llamake.store.local import CCACHE, make_shared, writing_to
from llamake.tools.toolbox import Tools
from llamake.tools.toolchains import Zig

_STATUS = re.compile(r"\[(\d+)/(\d+)\] ")
_NO_INPUTS = ("CMakeFiles", "cmake_install.cmake", ".ninja_log", ".ninja_deps", "zig", "llamake-temp")
"""The files and folders that CMake, Ninja, zig and ccache keep in a build folder for themselves."""


@dataclass(frozen=True)
class Sources:
    """All that a build is given to read, apart from its tools."""

    paths: list[Path] = field(default_factory=list)
    hashes: Mapping[str, object] = field(default_factory=dict)
    """The hashes of all that lies at those paths."""
    names: str = ""
    """A hash of the names of those files, which decide what an `#include` finds."""
    original: Path | None = None
    """The folder of which `build/source` is a copy, if the source is a folder."""
    needs_copy: bool = False
    """Whether the build works on a copy of the source, because it may write into that."""


class Build:
    def __init__(self, part: Component, tools: Tools, variables: Mapping[str, str], sources: Sources) -> None:
        self.part = part
        self.tools = tools
        self.folder = layout.scratch()
        self.graph = Graph(tools.path("ninja"), self.folder)
        self.source = self.folder / "source" if sources.needs_copy else layout.SOURCE.absolute()
        self._names = sources.names
        self._trace = Trace()
        self.temporary = self.folder / "llamake-temp"
        self.tool_paths = tools.readable(["ccache", *part.tools])
        self.boundary = Boundary([self.folder, *sources.paths, *self.tool_paths], sources.original)
        located = tools.places(["ccache", *part.tools])
        # CMakeLists.txt also spells each tool's folder relative to the build folder.
        relative = {f"way to {name}": os.path.relpath(path, self.folder) for name, path in located.items()}
        self.places = cmake_settings.places(self.folder, {**located, **relative})
        self._kernel_compiler = backends.named(part.preset.backend).kernel_compiler(part, tools)
        self._settings = cmake_settings.of_build(
            self.folder, part, tools, variables, self.source, self._kernel_compiler
        )
        self.configuring = Action(
            "configure",
            commands={"cmake": self._configure_command()},
            files=self._settings,
            environment=self._environment(),
            tools=tools.identities(part.tools),
            inputs={
                "llamake's build files": own_files.digest(),
                "share": [part.kind.value, part.shard, part.shards],
                # The files above hold these too. Listed here, a summary can name the one that changed.
                "option": self.places.marked(variables),
                # llamake's own code decides which files are built and kept.
                "code": code.digest_of("llamake.compile.component"),
                # A script that may read undeclared files can give another result than one that may not.
                "confinement": confinement.is_available(),
                **sources.hashes,
            },
            places=self.places,
        )

    def _environment(self) -> dict[str, str]:
        # A script that runs git must not find a repository around the working directory.
        variables = {"TMPDIR": str(self.temporary), "GIT_DIR": os.devnull}
        # A compiler from `tools` may be a script that calls gcc, which would then call that script again.
        if isinstance(self.part.target, Zig):
            variables["PATH"] = (
                f"{cmake_settings.host_folder(self.folder)}:{process.FIXED_ENVIRONMENT['PATH']}"
            )
        return variables

    def _configure_command(self) -> list[str | Path]:
        launchers = (f"CMAKE_{name}_COMPILER_LAUNCHER" for name in ("C", "CXX"))
        # ccache is told of a GPU's tools for kernel files alone, so that a backend shares the other files
        # with the core.
        for_kernels = (
            f"env;CCACHE_COMPILERCHECK=string:{self.kernel_compiler_identity};{self.tools.path('ccache')}"
        )
        variables = {
            "LLAMAKE_SETTINGS": cmake_settings.file(self.folder),
            "CMAKE_TOOLCHAIN_FILE": layout.TOOLCHAINS / self.part.target.toolchain_file,
            # Otherwise Ninja would configure for ever where a file's time is ahead of this machine's clock.
            "CMAKE_SUPPRESS_REGENERATION": "ON",
            **dict.fromkeys(launchers, self.tools.path("ccache")),
            **{f"CMAKE_{name}_COMPILER_LAUNCHER": for_kernels for name in ("CUDA", "HIP")},
            **self.part.variables,
        }
        return [
            *(self.tools.path("cmake"), "-S", layout.WORKFLOW, "-B", self.folder, "-G", "Ninja"),
            *(f"-D{name}={value}" for name, value in variables.items()),
            *("--trace-expand", "--trace-format=json-v1", f"--trace-redirect={self.temporary / 'trace'}"),
        ]

    def configure(self, **variables: str) -> str:
        """Run CMake, and return what it printed. `variables` serve to configure again after a build."""
        self.configuring.prepare()
        self.temporary.mkdir(exist_ok=True)
        if self.source.is_relative_to(self.folder) and not self.source.exists():
            shutil.copytree(layout.SOURCE, self.source, symlinks=True)
        command = [
            *self.configuring.commands["cmake"],
            *(f"-D{name}={text}" for name, text in variables.items()),
        ]
        try:
            said = self._run(command, f"configuring {self.part.name}")
            self.graph.free_custom_commands()
            return said
        finally:
            # This runs after a failure too, whose likely cause is an undeclared path or a download.
            self._check_trace()

    def _check_trace(self) -> None:
        if not (trace := self.temporary / "trace").exists():
            return
        ours = [own_files.PROJECT, *own_files.FOLDERS, layout.PACKAGE]
        # CMake's modules write files of their own into CMakeFiles, such as the trials of a compiler.
        ours += [cmake_settings.folder(self.folder), self.folder / "CMakeFiles", *self.tool_paths]
        beginnings, source = tuple(map(str, ours)), str(self.source)
        self._trace = Trace.read(
            trace, self.places, lambda name: name.startswith(beginnings) and not name.startswith(source)
        )
        self._trace.check_downloads([])
        self.boundary.check(map(self._in_original, self._trace.paths), "the source's CMake")

    def _in_original(self, path: Path) -> Path:
        """A path of the source, as it is outside this build's copy. It may lead beside the source."""
        is_within = path.is_relative_to(self.source)
        return layout.SOURCE.absolute() / path.relative_to(self.source) if is_within else path

    def _is_unchanged_copy(self, path: Path) -> bool:
        if (original := self._in_original(path)) == path or not original.exists():
            return False
        return path.lstat().st_mtime_ns == original.lstat().st_mtime_ns

    def writes_into_source(self) -> bool:
        """Whether CMake has written into the copy of the source, or a command of the build would."""
        made = (self.folder / name for name in self.graph.custom_outputs())
        return bool(self._generated(self.source)) or any(path.is_relative_to(self.source) for path in made)

    def check_commands(self, commands: list[list[str]]) -> None:
        self._trace.check_downloads(commands)
        self.boundary.check(reads.of_commands(commands, self.folder, self.places), "a command of the build")

    def compile(self, targets: Sequence[str], threads: int, **variables: str) -> None:
        if targets:
            command = [str(self.tools.path("ninja")), f"-j{threads}", *targets]
            self._run(command, f"compiling {self.part.name}", variables)

    def parse(self, objects: Sequence[str], threads: int, **variables: str) -> None:
        """Run only the compiler's front end for these objects. Each is then a stub, as front_end.py says."""
        script, prefix = Path(front_end.__file__), self.temporary / "front-end"
        python = " ".join(map(process.shell_word, (sys.executable, "-I", "-S", str(script))))
        files.write(prefix, f'#!/bin/sh\nexec {python} "$@"\n', executable=True)
        # ccache splits its prefix at spaces. It does not hash the prefix, so the namespace stands for that.
        variables["CCACHE_PREFIX"] = str(prefix.relative_to(self.folder))
        self.compile(objects, threads, CCACHE_NAMESPACE=code.digest_of_script(script), **variables)

    def parse_again(self, objects: Sequence[str], threads: int) -> None:
        self.remove(objects)
        self.parse(objects, threads, CCACHE_RECACHE="1", CCACHE_STATSLOG=os.devnull)

    def remove(self, objects: Iterable[str]) -> None:
        for name in objects:
            (self.folder / name).unlink(missing_ok=True)

    def _run(
        self, command: Sequence[str | Path], what: str, variables: Mapping[str, str] | None = None
    ) -> str:
        self.graph.forget()
        progress, lines = Progress(self.part.name, "files"), []

        def watch(line: str) -> None:
            lines.append(line)
            process.log.debug("%s", secrets.public(line.rstrip()))
            if status := _STATUS.match(line):
                progress.show(int(status[1]), int(status[2]))

        environment = {**self._ccache_environment(), **self.configuring.environment, **(variables or {})}
        confined = self.boundary.confinement(self.tools.cache / CCACHE, layout.RUNTIMES)
        try:
            return process.run(
                command, what, cwd=self.folder, env=environment, watch=watch, confinement=confined
            )
        finally:
            self.boundary.check_denials(lines, "the source's build")

    def compiled_from(self) -> set[Path]:
        """The files that the compilers have read, except those that belong to a tool."""
        return self._without_tools({name for names in self.graph.included().values() for name in names})

    def cached_objects_that_read(self, paths: set[Path]) -> list[str]:
        """The objects that went through ccache, and whose compiler read one of these files."""
        last_names, ccache = {path.name for path in paths}, str(self.tools.path("ccache"))
        return [
            output
            for output, names in self.graph.included().items()
            if last_names
            and any(name.rpartition("/")[2] in last_names for name in names)
            and ccache in self.graph.command(output)
        ]

    def _without_tools(self, names: Iterable[str]) -> set[Path]:
        # A compiled file from the remote cache lists the headers in the cache of the user who made it.
        pinned = self.tools.folder_names(self.part.tools)
        paths = (reads.located(name, self.folder) for name in names if pinned.isdisjoint(name.split("/")))
        return {
            path for path in paths if path.is_file() and not any(map(path.is_relative_to, self.tool_paths))
        }

    def has_withheld_kernel_flags_wrongly(self) -> bool:
        """Whether a file that tests a feature was compiled without its flag.

        llama_cpp/cmake/features.cmake must guess which headers a file includes. Only the compiler knows.
        """
        withheld = (line.split("\t") for line in self.recorded("withheld").splitlines())
        return any(self._is_tested_without(flag, pattern) for flag, pattern in withheld)

    def _is_tested_without(self, flag: str, pattern: str) -> bool:
        """Whether a file that was compiled without the flag read a text that matches the pattern."""
        without = (
            names for output, names in self.graph.included().items() if flag not in self.graph.command(output)
        )
        paths = self._without_tools({name for names in without for name in names})
        return any(re.search(pattern.encode(), path.read_bytes()) for path in paths)

    def fingerprint(self, target: str) -> Fingerprint:
        """How this configuration would build a target."""
        commands = self.graph.commands([target])
        folders = {self.folder / word[2:] for words in commands for word in words if word.startswith("-I")}
        others = ([word for word in words if not word.startswith("-I")] for words in commands)
        macros = {word for words in commands for word in words if word.startswith("-D")}
        named = {*reads.of_commands(others, self.folder, self.places)}
        named.update(reads.of_script(macros, self.folder, self.places))
        digest = files.data_digest([self.places.marked(commands), self._hashes_of_generated(named)])
        return Fingerprint(digest, self._hashes_of_generated(folders))

    def is_generated(self, path: Path) -> bool:
        """Whether a path lies in the build folder, and outside llamake's own settings there."""
        return path.is_relative_to(self.folder) and not path.is_relative_to(
            cmake_settings.folder(self.folder)
        )

    def _hashes_of_generated(self, paths: Iterable[Path]) -> dict[str, str]:
        """The hashes of the files in the build folder that lie at these paths or below them."""
        within = filter(self.is_generated, (Path(os.path.normpath(path)) for path in paths))
        return {
            path.relative_to(self.folder).as_posix(): files.data_digest(
                # A generated file may name folders, as a unity file does.
                self.places.marked(os.fsdecode(path.read_bytes()))
            )
            for path in sorted({path for place in within for path in self._generated(place)})
        }

    def _generated(self, place: Path) -> list[Path]:
        """The files at a path of the build folder, or below it."""
        found = trees.walk(place, lambda path: path.name in _NO_INPUTS) if place.is_dir() else [("", place)]
        return [path for _, path in found if path.is_file() and not self._is_unchanged_copy(path)]

    def changes(self) -> dict[str, str]:
        """For each of llamake's changes that CMake recorded: why it was not applied, or nothing."""
        return dict(line.split("\t", 1) for line in self.recorded("changes").splitlines())

    def recorded(self, name: str) -> str:
        """The text that CMake recorded under a name, such as the path of the `program` that it links."""
        return (cmake_settings.folder(self.folder) / f"{name}.txt").read_text()

    def _digest_of_names(self) -> str:
        """A hash of the name of every file that a compiler could find, including generated files."""
        generated = [path.relative_to(self.folder).as_posix() for path in self._generated(self.folder)]
        return files.data_digest([self._names, generated])

    def counts(self) -> dict[str, int]:
        """How many files were compiled, and how many ccache had."""
        log = self.temporary / "ccache.log"
        calls = (
            [call.split() for call in log.read_text(errors="replace").split("# ")[1:]] if log.exists() else []
        )
        reused = sum(any(word.endswith("_cache_hit") for word in call) for call in calls)
        return {"compiled": len(calls) - reused, "reused": reused}

    @cached_property
    def compiler_identity(self) -> str:
        return self._identity_of(self.part.target.tools)

    @cached_property
    def kernel_compiler_identity(self) -> str:
        scripts = self.places.marked(self._kernel_compiler)
        return files.data_digest([self._identity_of(self.part.compiler_tools), scripts])

    def _identity_of(self, tools: Iterable[str]) -> str:
        """Commands name only our scripts, so this is a hash of those and of the compilers behind them."""
        scripts = [self._settings[cmake_settings.folder(self.folder) / name] for name in ("cc", "c++")]
        compiler = [self.places.marked(scripts), self.tools.identities(tools), process.passed_environment()]
        return files.data_digest(compiler)

    def _ccache_environment(self) -> dict[str, str]:
        cache = self.tools.cache
        with writing_to(cache):
            make_shared(cache, cache / CCACHE)
        return {
            "CCACHE_DIR": str(cache / CCACHE),
            "CCACHE_CONFIGPATH": os.devnull,
            "CCACHE_TEMPDIR": str(self.temporary),
            "CCACHE_STATSLOG": str(self.temporary / "ccache.log"),
            # This shares files between working directories, except llama.cpp's unity files where a folder's
            # name goes beyond ASCII. Preprocessed text still names the compiler's headers by their paths.
            "CCACHE_BASEDIR": str(layout.BUILD.absolute()),
            "CCACHE_NOHASHDIR": "1",
            # ccache's direct mode checks the headers that were read, and so misses a new one that would now
            # be found first. It hashes this variable in that mode alone. So after a file is added or removed,
            # ccache runs the preprocessor, and reuses each object whose preprocessed text is the same.
            "OBJCPLUS_INCLUDE_PATH": f"/nonexistent/{self._digest_of_names()}",
            # ccache leaves a mapped folder out of its hash by itself, but not in nvcc's spelling.
            "CCACHE_IGNOREOPTIONS": '-Xcompiler="-ffile-prefix-map=*',
            # A tool's identity stands for its headers, so a result serves a cache at any other path too.
            "CCACHE_IGNOREHEADERS": str(self.tools.folder),
            "CCACHE_COMPILERCHECK": f"string:{self.compiler_identity}",
            "CCACHE_MAXSIZE": "0",
            "CCACHE_UMASK": f"{~cache.stat().st_mode & 0o777:03o}",
        }
