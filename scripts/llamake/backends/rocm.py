"""The ROCm backend."""

from fnmatch import fnmatchcase

from llamake.backends.base import Backend, Names, Target, Words, switch
from llamake.lattice import Lattice
from llamake.preset import Preset


class Rocm(Backend):
    configs: Names
    rocwmma: Words
    rocwmma_except: Words

    name = "rocm"
    toolchain_file = "rocm.cmake"
    option = "GGML_HIP"
    shards = 8
    per_config = True

    def uses_rocwmma(self, config: str) -> bool:
        return config not in self.rocwmma_except and any(fnmatchcase(config, glob) for glob in self.rocwmma)

    def variants(self, lattice: Lattice) -> dict[str, dict[str, str]]:
        return {
            config: {
                self.option: "ON",
                "GGML_HIP_ROCWMMA_FATTN": switch(self.uses_rocwmma(config)),
                "CMAKE_HIP_ARCHITECTURES": config,
            }
            for config in self.configs
        }

    def probe_variables(self) -> dict[str, str]:
        return {}

    def llama_target(self, preset: Preset) -> Target:
        return Target(preset.group, ("rocm",))

    def host_configs(self, cpu_code: str) -> list[str]:
        return []

    def table(self) -> list[dict[str, str]]:
        return [{"config": config, "features": "rocWMMA" * self.uses_rocwmma(config)} for config in self.configs]
