"""Makes a component, or finds it in the store by either of two keys.

The first key holds the whole source, so a hit costs next to nothing. After any edit it misses, and CMake
configures again and runs the source's generators: no key could tell what those read. The second key holds
the compile commands that result, and the files that the compilers read.
"""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from llamake.base import archives, files, layout, process, trees
from llamake.base.digests import Digests
from llamake.base.errors import LlamakeError
from llamake.cache.actions import Action, Result, Runner, Unseen
from llamake.compiling import link, reads, sdk, settings, sharing
from llamake.compiling.cmake import Build
from llamake.presets.components import Kind


@dataclass
class Maker:
    build: Build
    runner: Runner
    digests: Digests
    known: list[Path]
    """Every file of the source, and of what is added to it."""
    threads: int

    counts: dict[str, int] = field(default_factory=dict)
    compile_s: float = 0
    durations: list[float] = field(default_factory=list)
    _start: float = field(default_factory=time.time)
    _second: Result | None = None
    _read: set[Path] = field(default_factory=set)

    def make(self) -> Result:
        """Write the component's archive. It counts as cached if either key was found."""
        outputs = {"archive": self.build.part.archive}
        first = self.runner.run(self.build.configuring, outputs, self._configure, content=self._content)
        return Result(self._second.cached, self._second.cpu_s, first.reads) if self._second else first

    def _configure(self) -> set[Path]:
        build, part, folder = self.build, self.build.part, self.build.folder
        with files.scratch(folder):
            build.configure()
            program = build.told("program")
            linked, command = build.graph.direct_inputs(program), build.graph.command(program)
            # What exists before anything is built came from configuring, as the stub of a loader does.
            given = {path for path in reads.named_in([*linked, *command], folder) if self._is_generated(path)}
            in_core = build.graph.direct_inputs(build.told("core")) if part.kind is Kind.PRODUCT else []
            targets = [name for name in linked if folder / name not in given and part.owns(name)]
            targets = [name for name in targets if name not in in_core]
            split = {name: build.graph.direct_inputs(name) for name in targets} if part.shards > 1 else {}
            if split:
                targets = [name for objects in split.values() for name in objects]
                if part.kind is Kind.DEVICE:
                    targets = [name for name in targets if name.endswith(".cu.o")]
                targets = targets[part.shard :: part.shards]
            if part.kind is Kind.PRODUCT and part.preset.product.is_library:
                targets.append(build.told("trial"))
                given.update(path for _, path in trees.walk(folder / sdk.FOLDER))
            self._provide(targets)
            members = {folder / name for name in targets} | (set() if part.kind is Kind.DEVICE else given)
            if part.kind not in (Kind.CPU, Kind.DEVICE):
                tools, programs = sorted(part.compiler_tools), build.told("programs").split()
                recipe = link.Recipe(program, build.places.marked(command), split, tools, programs)
                members.add(recipe.write(folder))
            archives.pack({path.relative_to(folder).as_posix(): path for path in members}, part.archive)
            self.counts = build.counts()
            return build.lasting(self._read | build.configure_reads())

    def _provide(self, targets: list[str]) -> None:
        """Bring the targets into the folder, by the second key."""
        build, graph = self.build, self.build.graph
        generated = graph.generated(targets)
        build.compile(generated, self.threads)
        commands = graph.commands(targets)
        action = Action(
            "compile",
            commands={"ninja": targets} | {str(index): words for index, words in enumerate(commands)},
            environment=build.configuring.environment,
            tools=build.configuring.tools,
            inputs={"names": build.names()},
            places=build.places,
        )

        def work() -> set[Path]:
            before = {path for _, path in trees.walk(build.folder)}
            start = process.cpu_seconds()
            identity = [build.part.name, build.configuring.tools]
            with sharing.compiled_files(self.runner.store, identity, build.temporary) as variables:
                build.compile(targets, self.threads, **variables)
            self.compile_s, self.durations = process.cpu_seconds() - start, graph.durations()
            names = {*generated, *graph.inputs(targets), *graph.included()}
            compiled = self._inputs((reads.located(name, build.folder) for name in names), before)
            named = reads.named_in((word for words in commands for word in words), build.folder)
            embedded = reads.embedded(compiled, [*self.known, *before])
            self._read = compiled | self._inputs(named, before) | embedded.files
            if embedded.misleads_ccache:
                graph.clean()
                build.compile(targets, self.threads, CCACHE_RECACHE="1")
            generators = graph.commands(generated)
            if not embedded.is_whole or any(
                _hides_reads(words) for words in commands if words not in generators
            ):
                raise Unseen
            return self._read

        self._second = self.runner.run(
            action, {name: build.folder / name for name in targets}, work, content=self._content
        )
        self._read |= {Path(build.places.filled(name)) for name in self._second.reads}

    def _content(self, path: Path) -> str | None:
        if not path.is_relative_to(self.build.folder):
            # The job has watched `build/` from its start, but learns of an outside file only once it is read.
            if not path.is_relative_to(layout.BUILD.absolute()) and path.exists() and self._is_new(path):
                raise LlamakeError(f"{path} changed while it was compiled", "run the same command again")
            return self.digests.of(path)
        # A generated file may name folders, as a unity batch does.
        return (
            files.data_digest(self.build.places.marked(os.fsdecode(path.read_bytes())))
            if path.is_file()
            else None
        )

    def _is_new(self, path: Path) -> bool:
        return self._start < path.stat().st_ctime <= time.time()

    def _inputs(self, paths: Iterable[Path], before: set[Path]) -> set[Path]:
        """Less the objects and libraries that were not there before, which the other files decide."""
        found = filter(Path.is_file, self.build.unpinned(paths))
        return {path for path in found if path in before or not path.is_relative_to(self.build.folder)}

    def _is_generated(self, path: Path) -> bool:
        return path.is_relative_to(self.build.folder) and not path.is_relative_to(
            settings.folder(self.build.folder)
        )


def _hides_reads(words: list[str]) -> bool:
    """CMake puts `cd` before a POST_BUILD command, which may read anything. A response file is not shown."""
    return "cd" in words or any(word.startswith("@") for word in words)
