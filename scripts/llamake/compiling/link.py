"""The link as CMake would run it, recorded without a path so that any folder can replay it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from llamake.base import archives, files, layout
from llamake.base.digests import Digests
from llamake.base.errors import LlamakeError
from llamake.cache.actions import Action, own_code
from llamake.compiling import reads, sdk, settings
from llamake.compiling.dispatch import Dispatch
from llamake.matrix import products
from llamake.matrix.lattice import Lattices
from llamake.matrix.preset import Preset
from llamake.presets.components import Component, Kind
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
    programs: list[str]
    """All that the source can make."""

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
        if preset.product == products.LLAMA and preset.product.target not in recipe.programs:
            raise LlamakeError(
                f"this llama.cpp has no target {preset.product.target}, which the product `llama` is",
                f"set `products` to sdk, or to its programs: {', '.join(recipe.programs)}",
            )
        self._tools = tools
        places = settings.places(self._folder, tools.places(recipe.tools))
        programs = settings.folder(self._folder)
        command = [places.filled(word) for word in recipe.command]
        if preset.product.holds_llama and not any(map(parts[1].owns, command)):
            raise LlamakeError(
                f"{preset.product.name} does not link ggml, so it is the same for every preset",
                "remove it from `products`",
            )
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
        self._sources: dict[str, Callable[[Path], str]] = {}
        """Files that are written from the components, and linked with them."""
        if any(part.kind is Kind.DEVICE for part in parts):
            self._sources["device.s"] = self._device_code
        if preset.product.is_library:
            self._sources |= sdk.sources(preset, command, self._dispatch)
        for name in (name for name in self._sources if name.endswith(".s")):
            commands[name] = [str(programs / "cc"), "-c", name, "-o", f"{name}.o"]
        command = [*command, *map(sdk.link_word, self._sources)]
        map_option = ["-Wl,--print-map"] if preset.platform.system.has_link_map else []
        self.action = Action(
            "link",
            commands=commands | {"link": [*command, *map_option]},
            files=settings.scripts(programs, parts[0].target, preset.product.language, tools),
            environment={"TMPDIR": str(self._folder)},
            tools=tools.identities(recipe.tools),
            inputs={
                "component": {part.name: digests.of(part.archive) for part in parts},
                "read": {places.marked(path): digests.of(path) for path in self.reads},
                **(self._dispatch.inputs if self._dispatch else {}),
                **({"code": own_code()} if self._sources else {}),
            },
            places=places,
        )

    def _device_code(self, folder: Path) -> str:
        part = next(part for part in self._parts if part.kind is Kind.LIBRARY)
        library = b"".join(
            (folder / name).read_bytes() for name in archives.names(part.archive) if part.owns(name)
        )
        names = (
            name for each in self._parts if each.kind is Kind.DEVICE for name in archives.names(each.archive)
        )
        return part.backend.join_device_code(library, {name: folder / name for name in names}, self._tools)

    def replay(self, binary: Path, link_map: Path) -> None:
        what = f"linking {self._preset.name}"
        with files.scratch(self._folder) as folder:
            for part in self._parts:
                archives.unpack(part.archive, folder)
            if self._dispatch:
                self._dispatch.prepare(folder)
            for name, text_of in self._sources.items():
                (folder / name).write_text(text_of(folder))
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
