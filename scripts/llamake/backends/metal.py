"""The Metal backend, built on a Mac with Apple's compiler."""

from llamake import cards
from llamake.backends.base import Backend, Name, Target, native_programs, switch
from llamake.base.documents import Strict
from llamake.matrix.lattice import Lattice
from llamake.matrix.preset import Preset
from llamake.tooling.tools import Tools


class Chip(Strict):
    cpu: str
    macos: str
    bf16: bool


class Metal(Backend):
    configs: dict[Name, Chip]

    name = "metal"
    option = "GGML_METAL"
    per_config = True
    target_variables = ("CMAKE_OSX_ARCHITECTURES", "CMAKE_OSX_DEPLOYMENT_TARGET")

    def variants(self, lattice: Lattice) -> dict[str, dict[str, str]]:
        return {
            config: {
                self.option: "ON",
                "GGML_METAL_EMBED_LIBRARY": "ON",
                "GGML_METAL_USE_BF16": switch(chip.bf16),
                "CMAKE_OSX_ARCHITECTURES": "arm64",
                "CMAKE_OSX_DEPLOYMENT_TARGET": chip.macos,
                "LLAMA_INSTALL_FLAGS": f"-mcpu={chip.cpu}",
            }
            for config, chip in self.configs.items()
        }

    def llama_target(self, preset: Preset) -> Target:
        return Target(f"{preset.group}-{self.configs[preset.config].macos}", ("cc", "cxx"))

    def programs(self, tools: Tools) -> dict[str, list[str]]:
        # Apple's linker strips with -x and -S; it ignores -s.
        return native_programs(tools.path("cc"), tools.path("cxx"), "-Wl,-x,-S", "-Qunused-arguments")

    def host_configs(self, cpu_code: str) -> list[str]:
        runnable = [config for config in self.configs if cards.number(config) <= cards.apple()[1]]
        return [max(runnable, key=cards.number)] if runnable else []

    def table(self) -> list[dict[str, str]]:
        return [
            {"config": config, "CPU": chip.cpu, "oldest macOS": chip.macos, "features": "BF16" * chip.bf16}
            for config, chip in self.configs.items()
        ]
