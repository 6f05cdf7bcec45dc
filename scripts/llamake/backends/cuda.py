"""The CUDA backend."""

from llamake.backends.base import Backend, Names, Target
from llamake.lattice import Lattice
from llamake.preset import Preset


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
        return {"LLAMA_INSTALL_PROBE_ARCHS": ",".join(self.configs), "CMAKE_CUDA_ARCHITECTURES": ";".join(self.configs)}

    def llama_target(self, preset: Preset) -> Target:
        return Target(preset.group, ("cuda", "cc", "cxx"))

    def host_configs(self, cpu_code: str) -> list[str]:
        return []

    def table(self) -> list[dict[str, str]]:
        return [{"config": config, "GPU architecture": f"sm_{config}"} for config in self.configs]
