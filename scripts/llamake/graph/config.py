"""The workflow's config: one strict model. docs/config.md describes each key."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, field_validator

from llamake.audit.settings import AuditSettings
from llamake.base import documents, layout
from llamake.base.documents import Folded, Listed, Strict, Word
from llamake.base.errors import did_you_mean
from llamake.fetch.origins import Source, UserPath
from llamake.presets import catalog
from llamake.smoke.settings import SmokeSettings
from llamake.tooling import envs
from llamake.tooling.tools import default_cache

DEFAULTS = layout.WORKFLOW / "config" / "config.yaml"
BORINGSSL = layout.WORKFLOW / "config" / "boringssl.yaml"

_DEFINITION = re.compile(r"(?:-D\s*)?([\w.+-]+)(?::[A-Za-z]+)?=(.*)", re.DOTALL)


def _cmake_variables(value: Any) -> Any:
    """`-DNAME=VALUE` words, as a list or in one string, are a mapping too."""
    if isinstance(value, Mapping):
        value = [f"{name}={'' if text is None else text}" for name, text in value.items()]
    elif isinstance(value, str):
        value = shlex.split(value)
    elif not isinstance(value, list):
        return value
    variables = {}
    for word in (str(word) for word in value if word != "-D"):
        if not (definition := _DEFINITION.fullmatch(word)):
            raise ValueError(f'"{word}" sets no CMake variable\nwrite -DNAME=VALUE')
        variables[definition[1]] = definition[2]
    return variables


def _globs(value: Any) -> Any:
    """`--config 'presets=[*-cpu-*, *-vulkan-*]'` is no valid YAML, so it arrives as one string."""
    if isinstance(value, str) and "," in value:
        return re.sub(r"^\[(.*)\]$", r"\1", value.strip()).split(",")
    return value


def _tls_source(value: Any) -> Any:
    """`true` stands for the default BoringSSL."""
    try:
        return documents.read_yaml(BORINGSSL) if TypeAdapter(bool).validate_python(value) else None
    except ValidationError:
        return value


class Config(Strict):
    source: Source
    presets: Annotated[list[Word], Listed, BeforeValidator(_globs)] = Field(min_length=1)
    helpers: Annotated[Literal["build", "fetch"], Folded]
    skip_unbuildable: bool
    mirror: str = Field("", pattern=r"^$|^https?://[^/\s]+")
    cache: UserPath = Field(default_factory=default_cache)
    tools: dict[Word, UserPath] = Field(default_factory=dict)
    cmake_args: Annotated[dict[str, str], BeforeValidator(_cmake_variables)] = Field(default_factory=dict)
    patches: Annotated[list[UserPath], Listed] = Field(default_factory=list)
    accept_missing: Annotated[list[Word], Listed] = Field(default_factory=list)
    tls: Annotated[Source | None, BeforeValidator(_tls_source)] = None
    ui: bool = False
    gpu_partition: str = ""
    lattice: UserPath = catalog.LATTICE
    backends: UserPath = catalog.BACKENDS
    audit: AuditSettings = Field(default_factory=AuditSettings)
    smoke: SmokeSettings = Field(default_factory=SmokeSettings)

    @property
    def additions(self) -> list[str]:
        """Which of `tls` and `ui` are on."""
        return ["tls"] * bool(self.tls) + ["ui"] * self.ui

    @field_validator("tools")
    @classmethod
    def _known_tools(cls, tools: dict[str, Path]) -> dict[str, Path]:
        for name, path in tools.items():
            if name not in envs.by_tool():
                known = sorted(envs.by_tool())
                raise ValueError(
                    f'unknown tool "{name}"\n{did_you_mean(name, known)}the tools are {", ".join(known)}'
                )
            if not path.exists():
                raise ValueError(
                    f"{name} is given as {path}, which does not exist\ncorrect the path, or remove it"
                )
        return tools


def resolve(given: Mapping[str, Any]) -> Config:
    """The user's keys over those of config/config.yaml.

    Snakemake's own `configfile:` is not used: it would merge two forms of `source` into one.
    """
    merged = documents.fold_keys(documents.read_yaml(DEFAULTS))
    for key, value in documents.fold_keys(given).items():
        if key != "source" and isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            merged[key] = {**merged[key], **value}
        elif value is not None or key not in Config.model_fields:
            merged[key] = value
    return documents.validate(Config, merged, "config")
