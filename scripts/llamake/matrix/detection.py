"""How each system tells featcode of a CPU feature."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from llamake.base.documents import Strict, Word

_CPUID = re.compile(r"(\d+|0x[0-9a-f]+)\.(\d+|0x[0-9a-f]+)\.(e[a-d]x)\.(\d+)")


def _number(value: Any) -> Any:
    return int(value, 16) if str(value).strip().lower().startswith("0x") else value


Number = Annotated[int, BeforeValidator(_number)]


class Detection(Strict):
    """How each system tells of one feature. `config/lattice.yaml` describes each key."""

    cpuid: Word = ""
    xcr0: Number = Field(0, ge=0, lt=1 << 64)
    hwcap: Number | None = Field(None, ge=0, lt=64)
    hwcap2: Number | None = Field(None, ge=0, lt=64)
    windows: Number = Field(0, ge=0, lt=1 << 32)
    sysctl: str = Field("", pattern=r"^[A-Za-z0-9_.-]*$")

    @field_validator("cpuid")
    @classmethod
    def _a_bit(cls, text: str) -> str:
        _cpuid_members(text)
        return text

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.xcr0 and not self.cpuid:
            raise ValueError("xcr0 is given without cpuid\nadd the feature's CPUID bit")
        return self

    def members(self) -> dict[str, str]:
        """Those of a `struct feature` that are not zero."""
        numbers = {
            "xcr0": self.xcr0,
            "hwcap": 0 if self.hwcap is None else 1 << self.hwcap,
            "hwcap2": 0 if self.hwcap2 is None else 1 << self.hwcap2,
            "windows": self.windows,
        }
        texts = {
            "cpuid": self.cpuid and _cpuid_members(self.cpuid),
            "sysctl": self.sysctl and f'"{self.sysctl}"',
        }
        found = texts | {name: hex(number) for name, number in numbers.items() if number}
        return {name: text for name, text in found.items() if text}


def _cpuid_members(text: str) -> str:
    if match := _CPUID.fullmatch(text):
        leaf, subleaf, bit = (int(_number(match[group])) for group in (1, 2, 4))
        if bit < 32 and max(leaf, subleaf) < 1 << 32:
            return f"{{{leaf:#x}, {subleaf:#x}, {match[3].upper()}, {1 << bit:#x}}}"
    raise ValueError(f'"{text}" names no CPUID bit\nwrite LEAF.SUBLEAF.REGISTER.BIT, as in 7.0.ebx.5')
