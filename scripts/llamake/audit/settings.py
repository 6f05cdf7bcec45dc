"""The `audit` key of config."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from llamake.base import layout
from llamake.base.documents import Folded, Listed, Strict, Word
from llamake.fetch.origins import UserPath

RULES = layout.WORKFLOW / "config" / "audit.yaml"


def _glibc_version(text: str) -> str:
    if not re.fullmatch(r"\d\.\d{2,3}", text):
        raise ValueError(
            f'"{text}" is no glibc version from 2.10 on\n'
            'write one such as "2.40", in quotes: YAML reads 2.40 as 2.4'
        )
    return text


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f'"{text}" is no regular expression: {error}') from None
    return text


def _by_glob(value: Any) -> Any:
    return value if isinstance(value, Mapping) else {"*": value}


def _squeezed(name: str) -> str:
    return re.sub(r"[_.-]", "", name)


Glibc = Annotated[str, Folded, AfterValidator(_glibc_version)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Words = Annotated[list[Word], Listed]
Sets = Annotated[list[Annotated[Word, AfterValidator(_squeezed)]], Listed]
"""Names of instruction sets. `AVX512_VNNI` and `avx512vnni` are the same."""


def set_name(name: str) -> str:
    """The one spelling of an instruction set's name."""
    return _squeezed(name.lower())


class Exemption(Strict):
    """Instructions that are allowed though the preset does not promise them. Each given key must match."""

    reason: str = Field(min_length=1)
    presets: Words = Field(default_factory=lambda: ["*"])
    sets: Sets = Field(default_factory=list)
    mnemonics: Words = Field(default_factory=list)
    text: Pattern = ""
    after: Pattern = ""
    at_most: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.sets or self.mnemonics or self.text):
            raise ValueError("an exception names no instruction\ngive it sets, mnemonics or text")
        return self


class AuditSettings(Strict):
    glibc: Annotated[dict[Word, Glibc], BeforeValidator(_by_glob)] = Field(default_factory=dict)
    """A higher ceiling: for all presets, or by a glob over their names."""
    libraries: Annotated[list[str], Listed] = Field(default_factory=list)
    exceptions: list[Exemption] = Field(default_factory=list)
    rules: UserPath = RULES
