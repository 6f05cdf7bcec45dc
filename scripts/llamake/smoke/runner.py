"""A runner: one way to start a binary on this machine, with the device that is to do its work."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from llamake.base.errors import LlamakeError
from llamake.matrix.lattice import Lattices
from llamake.smoke.settings import SmokeSettings
from llamake.tooling.tools import Tools


class NotRun(Exception):
    """This machine cannot run the binary. The text is the reason."""


class Unprepared(LlamakeError):
    """The test itself lacks something, such as a usable model. It is an error, but no verdict."""


@dataclass(frozen=True)
class Lab:
    """What every smoke test of one run has in common."""

    settings: SmokeSettings
    lattices: Lattices
    tools: Tools
    shared: Path
    """An absolute folder for what is slow to make and serves many tests: compiled shaders, Wine's prefix."""
    threads: int = 1


@dataclass(frozen=True)
class Runner:
    device: str
    driver: str = ""
    software: bool = False
    """Whether the device is emulated, so that no speed on it says anything of real hardware."""
    through: str = "native"
    """native, qemu or Wine."""
    prefix: tuple[str, ...] = ()
    """The words before the binary's path."""
    environment: Mapping[str, str] = field(default_factory=dict)
    backend: str = "CPU"
    """ggml's name for the backend that must do the matrix products."""
    gpus: tuple[str, ...] = ()
    """The names of the devices that the binary may choose, where ggml is known to use the same names."""
    batch: int = 70
    """The tokens of the prompt that is checked: more than a tile of ggml's kernels, and no multiple."""
    timed: bool = True
    session: Callable[[], AbstractContextManager[object]] = nullcontext
    """Surrounds all the commands of one test."""
