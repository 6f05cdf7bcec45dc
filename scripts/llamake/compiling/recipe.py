"""The link as CMake would run it, recorded without a path so that any folder can replay it."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from llamake.base import files, process
from llamake.compiling import toolchain
from llamake.tooling.tools import Tools

FILE = "recipe.json"


@dataclass(frozen=True)
class Recipe:
    program: str
    command: list[str]
    archives: dict[str, list[str]]
    """Libraries that several jobs compiled, with their objects in order."""
    tools: list[str]

    @classmethod
    def record(
        cls,
        program: str,
        command: list[str],
        archives: dict[str, list[str]],
        folder: Path,
        tools: Tools,
        names: Iterable[str],
    ) -> "Recipe":
        names = sorted(names)
        for mark, path in _places(folder, tools, names):
            command = [word.replace(path, mark) for word in command]
        return cls(program, command, archives, names)

    @classmethod
    def read(cls, folder: Path) -> "Recipe":
        return cls(**json.loads((folder / FILE).read_bytes()))

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(asdict(self), indent=1))

    def replay(self, folder: Path, tools: Tools, what: str, options: Iterable[str], printed: Path) -> None:
        """Link in a folder that holds the components' files. What the linker prints goes to `printed`."""
        for library, objects in self.archives.items():
            (folder / library).unlink(missing_ok=True)
            process.run([toolchain.folder(folder) / "ar", "qcs", library, *objects], what, cwd=folder)
        command = self.command
        for mark, path in _places(folder, tools, self.tools):
            command = [word.replace(mark, path) for word in command]
        (folder / self.program).parent.mkdir(parents=True, exist_ok=True)
        with files.aside(printed) as temporary, temporary.open("wb") as file:
            process.run([*command, *options], what, cwd=folder, env={"TMPDIR": folder}, stdout=file)


def _places(folder: Path, tools: Tools, names: Iterable[str]) -> list[tuple[str, str]]:
    """Each mark with the path that it stands for, the longest path first."""
    places = {"@build@": str(folder)} | {f"@{name}@": str(tools.path(name)) for name in names}
    return sorted(places.items(), key=lambda place: -len(place[1]))
