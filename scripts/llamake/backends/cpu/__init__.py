"""The CPU backend: one preset for each point of the lattice."""

from llamake.backends.base import Backend
from llamake.matrix.preset import Preset
from llamake.tooling.toolchains import Target, Zig


class Cpu(Backend):
    name = "cpu"
    title = "CPU"
    ggml_name = "CPU"
    toolchain_file = "cross.cmake"

    def llama_target(self, preset: Preset) -> Target:
        return Zig.of(preset.platform)

    def host_configs(self, cpu_code: str) -> list[str]:
        return [cpu_code]


BACKEND = Cpu
