"""What the smoke tests of one run have in common. docs/smoke.md describes each key of `smoke`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from llamake.backends.devices import Bench
from llamake.base.documents import Listed, Strict, UserPath
from llamake.matrix.lattice import Lattices

Quantisation = Annotated[
    Literal["F16", "Q8_0", "Q4_0", "Q4_K_M"], BeforeValidator(lambda name: str(name).strip().upper())
]
QUANTISATIONS: list[Quantisation] = ["F16", "Q8_0", "Q4_0", "Q4_K_M"]


class SmokeSettings(Strict):
    enabled: bool = True
    model: UserPath | None = None
    seed: int = Field(1, ge=0)
    quantisations: Annotated[list[Quantisation], Listed] = Field(QUANTISATIONS, min_length=1)
    tolerance: float | None = Field(None, gt=0, allow_inf_nan=False)
    timeout: float = Field(600, gt=0, le=86_400)
    emulate: bool = False
    baseline: UserPath | None = None
    slowdown: float = Field(0.25, gt=0, lt=1)

    @field_validator("model", "baseline")
    @classmethod
    def _exists(cls, path: UserPath | None) -> UserPath | None:
        if path and not path.is_file():
            raise ValueError(f"{path} is not a file\ncorrect the path, or remove it")
        return path


@dataclass(frozen=True)
class Lab(Bench):
    settings: SmokeSettings
    lattices: Lattices
