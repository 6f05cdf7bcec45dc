"""The link as CMake would run it, recorded without a path so that any folder can replay it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from llamake.base import archives, files, layout
from llamake.base.digests import Digests
from llamake.cache.actions import Action
from llamake.compiling import reads, settings
from llamake.compiling.dispatch import Dispatch
from llamake.matrix.lattice import Lattices
from llamake.matrix.preset import Preset
from llamake.presets.components import Component
from llamake.tooling.tools import Tools

_RECIPE = "recipe.json"


@dataclass(frozen=True)
class Recipe:
    program: str
    command: list[str]
    """With marks for paths."""
    archives: dict[str, list[str]]
    """Libraries that several jobs compiled, with their objects in order."""
    tools: list[str]

    def write(self, folder: Path) -> Path:
        (folder / _RECIPE).write_text(json.dumps(asdict(self), indent=1))
        return folder / _RECIPE


class Link:
    def __init__(
        self, preset: Preset, parts: list[Component], lattices: Lattices, tools: Tools, digests: Digests
    ) -> None:
        self._preset, self._parts, self._folder = preset, parts, layout.scratch()
        recorded = next(filter(None, (archives.read(part.archive, _RECIPE) for part in reversed(parts))))
        self._recipe = recipe = Recipe(**json.loads(recorded))
        places = settings.places(self._folder, tools.places(recipe.tools))
        programs = settings.folder(self._folder)
        command = [places.filled(word) for word in recipe.command]
        named = reads.named_in(command, self._folder) | reads.libraries_named_in(command, self._folder)
        self.reads = [
            path for path in named if not any(map(path.is_relative_to, (self._folder, tools.folder)))
        ]
        """What the command names beyond the components, such as a version script of the source's."""
        commands = {
            name: [str(programs / "ar"), "qcs", name, *objects] for name, objects in recipe.archives.items()
        }
        self._dispatch = Dispatch(preset, parts, lattices, command) if preset.variants else None
        if self._dispatch:
            command, commands = self._dispatch.link, commands | self._dispatch.commands(programs)
        map_option = ["-Wl,--print-map"] if preset.platform.system.has_link_map else []
        self.action = Action(
            "link",
            commands=commands | {"link": [*command, *map_option]},
            files=settings.scripts(programs, parts[0].target, preset.language, tools),
            environment={"TMPDIR": str(self._folder)},
            tools=tools.identities(recipe.tools),
            inputs={
                "component": {part.name: digests.of(part.archive) for part in parts},
                "read": {places.marked(path): digests.of(path) for path in self.reads},
                **(self._dispatch.inputs if self._dispatch else {}),
            },
            places=places,
        )

    def replay(self, binary: Path, link_map: Path) -> None:
        what = f"linking {self._preset.name}"
        with files.scratch(self._folder) as folder:
            for part in self._parts:
                archives.unpack(part.archive, folder)
            if self._dispatch:
                self._dispatch.prepare(folder)
            self.action.prepare()
            for library in self._recipe.archives:
                (folder / library).unlink(missing_ok=True)
            for name in (name for name in self.action.commands if name != "link"):
                self.action.call(name, what, cwd=folder)
            (folder / self._recipe.program).parent.mkdir(parents=True, exist_ok=True)
            with files.aside(link_map) as temporary, temporary.open("wb") as file:
                self.action.call("link", what, cwd=folder, stdout=file)
            with files.aside(binary, executable=True) as temporary:
                (folder / self._recipe.program).rename(temporary)
