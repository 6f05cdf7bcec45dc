"""Which jobs this cache has seen to their end, in any working directory. Only estimates use this.

A job's true key needs its inputs, which a dry run does not have. Its params stand in for them.
A component is also noted by its name alone, since its next build can reuse the files that it has compiled.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from llamake.base import files
from llamake.base.errors import LlamakeError
from llamake.store.local import Store


def note(cache: Path, params_by_name: Mapping[str, list[str]]) -> None:
    """Each is an entry without files, so `llamake cache gc` removes it along with results of its age."""
    # A disk that is full at the end of a run does not make the run fail.
    with suppress(LlamakeError):
        store = Store(cache)
        for name, params in params_by_name.items():
            store.save(_key(params), {})
            if name.startswith("component/"):
                store.save(_key(name), {})


def is_noted(cache: Path, name_or_params: str | list[str]) -> bool:
    return Store(cache).path("entries", _key(name_or_params)).exists()


def _key(name_or_params: str | list[str]) -> str:
    return files.data_digest(["done before", name_or_params])
