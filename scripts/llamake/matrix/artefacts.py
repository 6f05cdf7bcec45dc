"""The helper programs that the installer needs, one of each for each platform."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from llamake.base import documents, layout
from llamake.matrix.preset import executable_suffix

ADDRESSES = layout.WORKFLOW / "config" / "artefacts.yaml"


class _Addresses(documents.Strict):
    featcode: str
    unzstd: str


@dataclass(frozen=True)
class Artefact:
    program: str
    arch: str
    os: str
    url: str

    @property
    def name(self) -> str:
        return f"{self.arch}-{self.os}-{self.program}"

    @property
    def file(self) -> Path:
        """Its place within a release tree."""
        return Path(self.arch, self.os, self.program + executable_suffix(self.os))

    @property
    def output(self) -> Path:
        return layout.OUTPUT / self.file


def of(platforms: Iterable[tuple[str, str]]) -> list[Artefact]:
    platforms = list(platforms)
    return [
        Artefact(
            program, arch, system, url.format(platform=f"{arch}-{system}", exe=executable_suffix(system))
        )
        for program, url in documents.load(_Addresses, ADDRESSES)
        for arch, system in platforms
    ]
