"""The CPU backend: one preset for each point of the lattice."""

from llamake.backends.base import Backend, Target, zig_target
from llamake.matrix.lattice import Lattice
from llamake.matrix.preset import Preset


class Cpu(Backend):
    name = "cpu"
    toolchain_file = "cross.cmake"

    def variants(self, lattice: Lattice) -> dict[str, dict[str, str]]:
        options = {self.option: "ON"} if self.option else {}
        return {
            code: {"LLAMA_INSTALL_FLAGS": lattice.compiler_flags(features)} | options
            for code, features in lattice.points.items()
        }

    def llama_target(self, preset: Preset) -> Target:
        return zig_target(preset.arch, preset.os)

    def host_configs(self, cpu_code: str) -> list[str]:
        return [cpu_code]
