"""What a manifest says of where its sources came from, with nothing private in it."""

import json
import re
from typing import Any

from llamake.base import layout
from llamake.fetch.origins import Origin
from llamake.release.manifest import Source

_LOCAL_PATH = re.compile(r"""((?:^|[\s;=,"'])(?:-[A-Za-z]+)?)/[^\s;,"']+""")
_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")


def of_source() -> Source:
    index = json.loads(layout.SOURCE_INDEX.read_bytes())
    origin = _origin(index["origin"])
    return Source(digest=index["digest"], commit=index["commit"], origin=origin, patches=index["patches"])


def of_addition(name: str, given: Origin | None) -> Source:
    origin = _origin(given.model_dump()) if given else None
    return Source(digest=json.loads(layout.addition_index(name).read_bytes())["digest"], origin=origin)


def _origin(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: public(str(value)) for key, value in sorted(keys.items()) if value}


def public(text: str) -> str:
    """Without the folders of this machine, and without the login of an address."""
    if text.startswith(("/", "file:")):
        return "(path)"
    return _LOCAL_PATH.sub(r"\1(path)", _LOGIN.sub("", text))
