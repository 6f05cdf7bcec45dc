"""The job graph as plain questions and answers, so that the rules hold no logic."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from llamake.backends import vulkan
from llamake.backends.base import Target, zig_target
from llamake.base import layout
from llamake.base.errors import LlamakeError, explain
from llamake.compiling import toolchain, zig
from llamake.graph import config as configuration
from llamake.graph import request, sizing
from llamake.graph.config import Config
from llamake.matrix import artefacts
from llamake.matrix.host import Host
from llamake.matrix.preset import Preset
from llamake.presets import components
from llamake.presets.catalog import Catalog, platforms
from llamake.presets.components import Component
from llamake.shaders import embedding, table
from llamake.tooling import envs

P = ParamSpec("P")
T = TypeVar("T")


def or_exit(function: Callable[P, T]) -> Callable[P, T]:
    """End the process with the message alone, where the workflow engine would print a traceback."""

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except (LlamakeError, OSError) as error:
            raise SystemExit(explain(error)) from None

    return guarded


def obstacle(catalog: Catalog, preset: Preset, config: Config) -> str | None:
    """Why this host cannot build a preset; None if it can."""
    return None if preset.is_probe else catalog.backend(preset).obstacle(preset, Host.here(), config.tools)


def check_buildable(catalog: Catalog, preset: Preset, config: Config) -> None:
    if why := obstacle(catalog, preset, config):
        raise LlamakeError(
            f"this machine cannot build {preset.name}: {why}", "build it on a machine that can"
        )


class Pipeline:
    @or_exit
    def __init__(self, given: Mapping[str, Any], *, submitting: bool) -> None:
        """On a compute node, `submitting` is false and the submitting machine's decisions are read back."""
        self.submitting = submitting
        if submitting:
            self.config = configuration.resolve(given)
        else:
            self.run: dict[str, Any] = json.loads(layout.RUN.read_bytes())
            self.config = Config.model_validate(self.run["config"])
        self.catalog = Catalog.load(self.config.lattice, self.config.backends)
        if submitting:
            self.run = request.resolve(self.config, *self._select())
            request.age_stale(self.run["request"])
        self.selected = [self.catalog[name] for name in self.run["presets"]]
        self.components = components.by_name(self.catalog)
        self.helpers = {
            helper.output: helper for helper in artefacts.of(platforms(self.catalog.presets.values()))
        }
        self.kernels = [layout.KERNELS / f"{variant.name}.spv" for variant in table.load(layout.KERNEL_TABLE)]

    def _select(self) -> tuple[list[str], dict[str, str]]:
        chosen = self.catalog.select(self.config.presets)
        skipped = {p.name: why for p in chosen if (why := obstacle(self.catalog, p, self.config))}
        buildable = [preset.name for preset in chosen if preset.name not in skipped]
        if skipped and not (self.config.skip_unbuildable and buildable):
            first = {why: name for name, why in reversed(skipped.items())}
            reasons = [
                f"{name}{_others(list(skipped.values()).count(why) - 1)}: {why}"
                for why, name in first.items()
            ]
            remedy = "select other presets" + ", or set skip_unbuildable=true" * bool(buildable)
            raise LlamakeError(
                f"this machine cannot build {len(skipped)} of the selected presets",
                "\n".join([*reasons, remedy]),
            )
        return buildable, skipped

    def tools(self, *names: str) -> list[Path]:
        """The stamps that show these tools to be installed."""
        pinned = {envs.by_tool()[name].name for name in names if name not in self.config.tools}
        return [layout.REQUEST / "build", *map(layout.tools_stamp, sorted(pinned))]

    def runtime_inputs(self, triple: str, language: str) -> list[Path]:
        return self.tools("zig") + [zig.runtime_stamp(triple, "c")] * (language != "c")

    def _compiler(self, target: Target, language: str) -> list[Path]:
        return self.tools(*target.tools) + [zig.runtime_stamp(target.triple, language)] * bool(target.triple)

    def _configuring(self, part: Component) -> list[Path]:
        tree = [] if part.preset.is_probe else [layout.SOURCE_INDEX]
        return _unique(
            tree,
            self.tools("ccache", *part.tools),
            self._compiler(part.target, toolchain.language(part.preset)),
        )

    @or_exit
    def variants_inputs(self) -> list[Path]:
        return self._configuring(components.shader_host(self.catalog))

    def component_inputs(self, name: str) -> list[Path]:
        part = self.components[name]
        additions = [layout.addition_index(addition) for addition in self.config.additions]
        shaders = list(embedding.FILES.values())
        return self._configuring(part) + additions * part.takes_additions + shaders * part.needs_shaders

    def threads(self, name: str, cores: int) -> int:
        return sizing.threads(self.components[name], cores, len(self.selected))

    @or_exit
    def link_inputs(self, name: str) -> list[Path]:
        preset = self.catalog[name]
        if self.submitting:
            check_buildable(self.catalog, preset, self.config)
        parts = components.of(self.catalog.backend(preset), preset)
        return [part.archive for part in parts] + self._compiler(parts[0].target, toolchain.language(preset))

    @or_exit
    def packed_shaders(self, name: str) -> list[Path]:
        """Without it, binaries that are packed at the same time would each compress their shared frame."""
        preset = self.catalog[name]
        return [layout.PACKED_SHADERS] * (self.catalog.backend(preset).needs_shaders and not preset.is_probe)

    @or_exit
    def packed_preset(self, path: str) -> str:
        """The name of the preset that is packed to this path."""
        preset = self.catalog["-".join(Path(path).parent.parts[-4:])]
        if preset.output != Path(path):
            raise LlamakeError(f"no preset is packed to {path}", f"did you mean {preset.output}?")
        return preset.name

    @or_exit
    def helper(self, path: str) -> artefacts.Artefact:
        if Path(path) not in self.helpers:
            raise LlamakeError(f"no helper is written to {path}", "artefacts.json lists them all")
        return self.helpers[Path(path)]

    def helper_inputs(self, path: str) -> list[Path]:
        helper = self.helper(path)
        building = self._compiler(zig_target(helper.arch, helper.os), "c") + self.tools("zstd_source")
        return [layout.REQUEST / "helpers", *building * (self.config.helpers == "build")]

    def smoke_inputs(self, name: str) -> list[Path]:
        preset = self.catalog[name]
        return [
            preset.output,
            *self.device_tools() * self.catalog.backend(preset).needs_shaders,
            layout.REQUEST / "smoke",
        ]

    def smoke_group(self, name: str) -> str | None:
        """On a cluster, a CPU binary is smoked in the job that made it."""
        return None if self.catalog.backend(self.catalog[name]).option else sizing.GROUP

    def smoke_threads(self, name: str) -> int:
        return 1 if self.smoke_group(name) else 2

    def gpu_partition(self, name: str | None = None) -> str | None:
        """Where a smoke job goes if it needs a GPU: that of a preset, or else level 1."""
        needs_gpu = name is None or self.catalog.backend(self.catalog[name]).option
        return self.config.gpu_partition if needs_gpu and self.config.gpu_partition else None

    def gpus(self, name: str | None = None) -> int | None:
        return 1 if self.gpu_partition(name) else None

    def device_tools(self) -> list[Path]:
        return self.tools("lavapipe", "vulkan_loader") * self.config.smoke.enabled

    @property
    def uses_vulkan(self) -> bool:
        return vulkan.is_among(self.selected)

    @property
    def _programs(self) -> list[Preset]:
        return [preset for preset in self.selected if not preset.is_probe]

    def shaders(self) -> list[Path]:
        """Those that the selected presets need."""
        return [*embedding.FILES.values(), *self.kernels] * self.uses_vulkan

    def selected_helpers(self) -> list[Path]:
        return [helper.output for helper in artefacts.of(platforms(self.selected))]

    def each(self, path_of: Callable[[str], Path]) -> list[Path]:
        return [path_of(preset.name) for preset in self.selected]

    def packed(self) -> list[Path]:
        return [preset.output for preset in self.selected]

    def smoke_verdicts(self) -> list[Path]:
        return [layout.smoke_verdict(preset.name) for preset in self._programs] + [
            layout.DEVICE_VERDICT
        ] * self.uses_vulkan

    def release_inputs(self) -> list[Path]:
        return _unique(
            [layout.SOURCE_INDEX, layout.SMOKE_REPORT, layout.REQUEST / "selection"],
            self.packed(),
            self.each(layout.audit_verdict),
            self.smoke_verdicts(),
            self.selected_helpers(),
            self.tools("zstd_source"),
            self.kernels * self.uses_vulkan,
        )


def _others(count: int) -> str:
    return f" and {count} more" if count else ""


def _unique(*groups: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(path for group in groups for path in group))
