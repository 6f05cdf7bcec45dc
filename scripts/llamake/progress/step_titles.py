"""What a run calls its steps in its messages. Logs and `reports/run.json` have the rules' names."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from llamake.base import words


class Title(NamedTuple):
    noun: str
    before_subject: str = "of"
    """The word that joins the noun to what the step works on."""


TITLES = {
    "source": Title("source"),
    "tls": Title("BoringSSL source"),
    "ui": Title("chat page"),
    "tools": Title("tool", before_subject=""),
    "survey": Title("survey of the source"),
    "check": Title("check of the source"),
    "fetch": Title("set of downloads"),
    "listing": Title("list of presets"),
    "project": Title("CMake project"),
    "configure": Title("preparation for CMake"),
    "install": Title("packed file"),
    "variants": Title("shader table"),
    "ggml_shaders": Title("set of llama.cpp's shaders"),
    "smoke_shaders": Title("set of test shaders"),
    "pack_shaders": Title("packed set of shaders"),
    "runtime": Title("compiler runtime", before_subject="for"),
    "component": Title("component", before_subject=""),
    "link": Title("link"),
    "audit_binary": Title("audit"),
    "pack": Title("packed file"),
    "symbols": Title("set of symbols"),
    "smoke_device": Title("test of the Vulkan device"),
    "smoke_binary": Title("smoke test"),
    "smoke": Title("smoke report"),
    "helper": Title("installer helper", before_subject=""),
    "release": Title("release"),
    "packages": Title("set of packages"),
    "reproduce": Title("second build"),
}


def of_step(name: str) -> str:
    """Such as "audit of x86_64-linux-cpu-any" for the step `audit_binary/x86_64-linux-cpu-any`."""
    kind, _, subject = name.partition("/")
    title = TITLES[kind]
    return " ".join(filter(None, [title.noun, title.before_subject, subject])) if subject else title.noun


def counted(names: Iterable[str]) -> str:
    """Such as "2 components, 1 audit"."""
    counts = Counter(TITLES[name.partition("/")[0]].noun for name in names)
    return ", ".join(words.counted(count, noun, _plural(noun)) for noun, count in counts.items()) or "nothing"


def _plural(noun: str) -> str:
    """Such as "lists of presets" for "list of presets"."""
    return re.sub(r"( of | for |$)", r"s\1", noun, count=1)
