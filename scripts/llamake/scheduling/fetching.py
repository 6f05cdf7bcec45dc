"""Which pinned tools the target `fetch` downloads."""

from collections.abc import Collection

from llamake.backends import vulkan
from llamake.backends.vulkan.vulkan_device import SOFTWARE_TOOLS
from llamake.catalog.all_presets import Catalog
from llamake.distribution import image_needs
from llamake.hardware.preset import Preset
from llamake.tools import envs, libraries
from llamake.tools.toolbox import Tools


def environments(
    presets: list[Preset], catalog: Catalog, tools: Tools, *, ui: bool, packages: Collection[str]
) -> list[envs.Env]:
    """Those of every tool that the presets, Slurm or `llamake plan` needs."""
    parts = catalog.components_of(presets)
    names = {"ccache", "zig", "zstd_source", *(name for part in parts for name in part.tools)}
    if vulkan.is_among(presets):
        names.update(SOFTWARE_TOOLS)
    if ui:
        names.add("node")
    if "image" in packages:
        names |= image_needs.tools(presets)
    names.update(libraries.available(tools, libraries.ONNX, libraries.SLURM))
    pinned = {envs.by_tool()[name].name for name in names - tools.overrides.keys()}
    return [env for env in envs.environments() if env.name in pinned]
