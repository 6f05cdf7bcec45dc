"""The `audit` key of config, config/audit.yaml, and what they ask of one preset."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from llamake import backends
from llamake.audit import hardening
from llamake.backends.base import DeviceCode
from llamake.base import documents, layout
from llamake.base.documents import Folded, Listed, Strict, UserPath, Word, Words
from llamake.base.errors import LlamakeError
from llamake.hardware.lattice import Lattice
from llamake.hardware.preset import Preset
from llamake.tools.toolchains import Target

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


def _protection(name: str) -> str:
    if name not in hardening.MISSING:
        raise ValueError(f'there is no protection "{name}"\nthere are {", ".join(hardening.MISSING)}')
    return name


Protections = Annotated[list[Annotated[Word, AfterValidator(_protection)]], Listed]
Glibc = Annotated[str, Folded, AfterValidator(_glibc_version)]
Pattern = Annotated[str, AfterValidator(_pattern)]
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
    only_with: str = ""
    """A text that the binary must hold."""
    at_most: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.sets or self.mnemonics or self.text):
            raise ValueError("an exception names no instruction\ngive it sets, mnemonics or text")
        return self


class AuditSettings(Strict):
    glibc: Annotated[
        dict[Word, Glibc], BeforeValidator(_by_glob, json_schema_input_type=str | dict[str, str])
    ] = Field(
        default_factory=dict,
        description="a newer glibc that binaries may need: one version, or one for each glob",
    )
    libraries: Annotated[list[str], Listed] = Field(
        default_factory=list, description="further shared libraries that binaries may need, as globs"
    )
    exceptions: list[Exemption] = Field(
        default_factory=list, description="further instructions that are allowed, each with its reason"
    )
    waive: Protections = Field(default_factory=list, description="protections that a binary may lack")
    rules: UserPath = Field(RULES, description="the file of all other rules")


class Feature(Strict):
    sets: Sets = Field(default_factory=list)
    fast_path: Words = Field(default_factory=list)
    needs: Words = Field(default_factory=list)
    unless: Words = Field(default_factory=list)
    no_code: str = ""
    no_code_on: dict[Word, str] = Field(default_factory=dict)
    minor: str = ""
    macro: str = ""

    def for_source_that_mentions(self, macros: Container[str]) -> "Feature":
        if not self.macro:
            return self
        if self.macro in macros:
            return self.model_copy(update={"minor": ""})
        return Feature(sets=self.sets, no_code=f"the source has no code under {self.macro}")


class Baseline(Strict):
    reason: str
    extends: Word = ""
    sets: Sets


class Architecture(Strict):
    always: Sets
    features: dict[Word, Feature] = Field(default_factory=dict)
    baselines: dict[Word, Baseline] = Field(default_factory=dict)
    exceptions: list[Exemption] = Field(default_factory=list)


def _flattened(value: Any) -> Any:
    """YAML cannot join lists, so an alias of one may stand in another."""
    return [name for item in value for name in _flattened(item)] if isinstance(value, list) else [value]


def device_codes() -> dict[str, DeviceCode]:
    return {code.name: code for name in backends.NAMES if (code := backends.named(name).device_code)}


def _device_code(name: str) -> str:
    if name not in device_codes():
        raise ValueError(f'no backend has the device code "{name}"\nthere are {", ".join(device_codes())}')
    return name


class Linking(Strict):
    extends: Word = ""
    """The entry of `systems` that the rule starts from. Libraries add to it, and other keys replace."""
    libraries: Annotated[list[str], BeforeValidator(_flattened)] = Field(default_factory=list)
    loaders: Annotated[list[str], Listed] = Field(default_factory=list)
    glibc: Glibc | None = None
    device_code: Annotated[Word, AfterValidator(_device_code)] | None = None
    foreign_paths: Annotated[list[str], Listed] = Field(default_factory=list)
    protections: Protections = Field(default_factory=list)


class Rules(Strict):
    format: Annotated[Literal["1"], Folded]
    architectures: dict[Word, Architecture]
    systems: dict[Word, Linking] = Field(default_factory=dict)
    linking: dict[Word, Linking]


class BackendRules(Strict):
    """The `audit.yaml` in a backend's folder."""

    linking: dict[Word, Linking]
    exceptions: dict[Word, list[Exemption]] = Field(default_factory=dict)
    """The backend's own exceptions for each architecture."""


@dataclass(frozen=True)
class Promise:
    """All that a binary is held to."""

    preset: Preset
    sets: frozenset[str]
    """The instruction sets that it may use anywhere."""
    exemptions: list[Exemption]
    features: dict[str, Feature]
    linking: Linking
    notes: list[str]
    variants: list["Promise"] = field(default_factory=list)
    """For `any`: what each section of ggml-cpu is held to. The rest is held to the baseline."""

    def for_source_that_mentions(self, macros: Container[str]) -> "Promise":
        """The same promise, without the fast path of each feature for which that source has no code."""
        features = {name: each.for_source_that_mentions(macros) for name, each in self.features.items()}
        variants = [variant.for_source_that_mentions(macros) for variant in self.variants]
        return replace(self, features=features, variants=variants)

    def described(self) -> dict[str, object]:
        """The promise as plain data, for a key. An edit to the rules of other presets leaves it as it is."""
        return {
            "preset": self.preset.name,
            "sets": sorted(self.sets),
            "exceptions": [rule.model_dump() for rule in self.exemptions],
            "features": [[name, feature.model_dump()] for name, feature in self.features.items()],
            "linking": self.linking.model_dump(),
            "notes": self.notes,
            "variants": [variant.described() for variant in self.variants],
        }


def promise(preset: Preset, lattice: Lattice, settings: AuditSettings, target: Target) -> Promise:
    """What a preset's binary is held to. `target` is its toolchain, which may depend on config."""
    rules = documents.load(Rules, settings.rules)
    suffix = f"@{target.other_compiler}" if target.other_compiler else ""
    variants = [_promise(variant, lattice, settings, rules, suffix) for variant in preset.variants]
    return replace(_promise(preset, lattice, settings, rules, suffix), variants=variants)


def _promise(preset: Preset, lattice: Lattice, settings: AuditSettings, rules: Rules, suffix: str) -> Promise:
    if not (arch := rules.architectures.get(preset.arch)):
        raise LlamakeError(
            f"the audit has no rules for {preset.arch}", f"add them under architectures in {settings.rules}"
        )
    features, notes = {}, []
    for name in lattice.ordered(preset.features):
        if not (feature := arch.features.get(name)):
            feature = Feature(
                no_code="audit.yaml has no entry for it; the instruction set of that name is allowed"
            )
        if reason := feature.no_code_on.get(preset.os):
            feature = Feature(sets=feature.sets, no_code=reason)
        features[name] = feature.model_copy(update={"sets": feature.sets or [set_name(name)]})
    sets = {*arch.always, *(name for feature in features.values() for name in feature.sets)}

    # A preset outside the lattice, as Metal's are, names its CPU in its flags.
    cpu = (
        lattice.baseline(preset.features)
        if preset.config in lattice.points
        else preset.flags.partition("=")[2]
    )
    cpu, seen = cpu.lower(), {"", lattice.default_baseline.lower()} - arch.baselines.keys()
    while cpu not in seen:
        seen.add(cpu)
        if not (baseline := arch.baselines.get(cpu)):
            notes.append(
                f"audit.yaml has no entry for the baseline {cpu}, so it allows nothing beyond the features"
            )
            break
        sets.update(baseline.sets)
        cpu = baseline.extends

    # The user's own file of rules stands alone for each preset that it has a linking rule for.
    own = BackendRules(linking=rules.linking)
    if not any(_matches(glob, preset.name, suffix) for glob in rules.linking):
        own = documents.load(BackendRules, backends.folder(preset.backend) / "audit.yaml")
    exemptions = [
        rule
        for rule in [*arch.exceptions, *own.exceptions.get(preset.arch, []), *settings.exceptions]
        if any(_matches(glob, preset.plain_name, suffix) for glob in rule.presets)
    ]
    linking = _linking(own.linking, rules.systems, preset, settings, suffix)
    return Promise(preset, frozenset(sets), exemptions, features, linking, notes)


def _linking(
    by_glob: Mapping[str, Linking],
    systems: Mapping[str, Linking],
    preset: Preset,
    settings: AuditSettings,
    suffix: str,
) -> Linking:
    linking = next((rule for glob, rule in by_glob.items() if _matches(glob, preset.name, suffix)), None)
    if not linking:
        raise LlamakeError(
            f"the audit has no linking rule for {preset.name}", f"add one under linking in {settings.rules}"
        )
    if linking.extends:
        if not (system := systems.get(linking.extends)):
            raise LlamakeError(
                f'the linking rule for {preset.name} extends "{linking.extends}", which is no system',
                f"add that under systems in {settings.rules}, or give the preset a rule under linking there",
            )
        libraries = [*system.libraries, *linking.libraries]
        linking = system.model_copy(update=linking.model_dump(exclude_unset=True) | {"libraries": libraries})
    waived = [*settings.waive, *preset.product.waived_protections]
    raised = [
        version for glob, version in settings.glibc.items() if _matches(glob, preset.plain_name, suffix)
    ]
    return linking.model_copy(
        update={
            "glibc": linking.glibc and max([linking.glibc, *raised], key=version_order),
            "libraries": [*linking.libraries, *settings.libraries],
            "protections": [name for name in linking.protections if name not in waived],
        }
    )


def version_order(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _matches(glob: str, name: str, suffix: str) -> bool:
    """Whether a glob matches a preset's name, with or without the suffix that names its compiler."""
    return fnmatchcase(name, glob) or fnmatchcase(name + suffix, glob)
