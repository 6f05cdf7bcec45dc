"""`llamake.lock`: the pins that first fetches wrote, for downloads that config does not pin."""

import json
import logging
from pathlib import Path
from typing import Any

from llamake import files, layout
from llamake.documents import Strict, load
from llamake.errors import LlamakeError

log = logging.getLogger(__name__)

FORMAT = 1


class _Lock(Strict):
    format: int
    pins: dict[str, dict[str, str]]


def pinned(name: str, path: Path = layout.LOCK) -> dict[str, str] | None:
    return _pins(path).get(name)


def pin(name: str, facts: dict[str, str], path: Path = layout.LOCK) -> None:
    """Record what a first fetch found, and say so."""
    with files.locked(path.parent / layout.BUILD / ".pinning"):
        pins = _pins(path) | {name: facts}
        files.write(path, json.dumps({"format": FORMAT, "pins": pins}, indent=2, sort_keys=True) + "\n")
    found = ", ".join(f"{key} {value}" for key, value in facts.items())
    log.warning("first fetch of %s: pinned in %s as %s", name, path, found)


def _pins(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    lock = load(_Lock, path)
    if lock.format != FORMAT:
        raise LlamakeError(f"{path} has format {lock.format}, which this llamake cannot read", "upgrade llamake")
    return lock.pins
