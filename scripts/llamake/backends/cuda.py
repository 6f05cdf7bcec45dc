"""The CUDA backend."""

from llamake import cards
from llamake.backends.base import Backend, Names, Target, native_programs
from llamake.errors import LlamakeError
from llamake.lattice import Lattice
from llamake.preset import PROBE, Preset
from llamake.tools import Tools


class Cuda(Backend):
    configs: Names

    name = "cuda"
    option = "GGML_CUDA"
    shards = 8
    per_config = True

    def variants(self, lattice: Lattice) -> dict[str, dict[str, str]]:
        return {
            config: {self.option: "ON", "GGML_STATIC": "ON", "CMAKE_CUDA_ARCHITECTURES": config}
            for config in self.configs
        }

    def probe_variables(self) -> dict[str, str]:
        return {
            "LLAMA_INSTALL_PROBE_ARCHS": ",".join(self.configs),
            "CMAKE_CUDA_ARCHITECTURES": ";".join(self.configs),
        }

    def llama_target(self, preset: Preset) -> Target:
        return Target(f"{preset.arch}-{preset.os}-gcc", ("cc", "cxx"))

    def library_tools(self) -> tuple[str, ...]:
        return ("cuda",)

    def programs(self, tools: Tools) -> dict[str, list[str]]:
        return native_programs(
            tools.path("cc"), tools.path("cxx"), "-s", "-static-libgcc", "-static-libstdc++"
        )

    def settings(self, preset: Preset, tools: Tools, accepted: list[str]) -> dict[str, str]:
        toolkit = tools.path("cuda")
        if not (toolkit / "bin" / "nvcc").is_file():
            raise LlamakeError(
                f"the CUDA toolkit {toolkit} has no bin/nvcc", "give its top folder as tools.cuda"
            )
        return {
            "CUDAToolkit_ROOT": str(toolkit),
            "CMAKE_CUDA_COMPILER": str(toolkit / "bin" / "nvcc"),
            "CMAKE_CUDA_HOST_COMPILER": str(tools.path("cxx")),
            # By name, so that the compiler's own is linked and not the build machine's.
            "CUDAToolkit_rt_LIBRARY": "rt",
        }

    def host_configs(self, cpu_code: str) -> list[str]:
        runnable = ([c for c in self.configs if card.runs(c)] for card in cards.nvidia() if card.visible)
        best = [max(configs, key=cards.number) for configs in runnable if configs]
        return [*best, PROBE] if best else []

    def table(self) -> list[dict[str, str]]:
        return [{"config": config, "GPU architecture": f"sm_{config}"} for config in self.configs]
