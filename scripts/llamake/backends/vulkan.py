"""The Vulkan backend: the CPU presets again, with ggml-vulkan and its shaders."""

from collections.abc import Iterable

from llamake.backends.base import Target, zig_target
from llamake.backends.cpu import Cpu
from llamake.matrix.preset import PROBE, Preset


class Vulkan(Cpu):
    name = "vulkan"
    toolchain_file = "vulkan.cmake"
    option = "GGML_VULKAN"
    needs_shaders = True

    def probe_variables(self) -> dict[str, str]:
        return {}

    def llama_target(self, preset: Preset) -> Target:
        return zig_target(preset.arch, preset.os, dynamic=True)

    def library_tools(self) -> tuple[str, ...]:
        return ("glslc", "vulkan_headers", "spirv_headers")

    def host_configs(self, cpu_code: str) -> list[str]:
        return [cpu_code, PROBE]


def is_among(presets: Iterable[Preset]) -> bool:
    """Whether one is a Vulkan `llama`. Only then are the smoke kernels compiled, run and shipped."""
    return any(preset.backend == Vulkan.name and not preset.is_probe for preset in presets)
