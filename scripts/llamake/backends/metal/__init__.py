"""The Metal backend, built on a Mac with Apple's compiler."""

import platform
import re

from llamake.backends.base import Backend, Name, switch
from llamake.backends.devices import Bench, Launcher, NotRun, ask, environment
from llamake.base.documents import Strict
from llamake.matrix.lattice import Lattice
from llamake.matrix.preset import FLAGS, Preset
from llamake.tooling.toolchains import AppleClang, Target


class Chip(Strict):
    cpu: str
    macos: str
    bf16: bool


class Metal(Backend):
    configs: dict[Name, Chip]

    name = "metal"
    title = "Metal"
    ggml_name = "MTL"
    option = "GGML_METAL"
    per_config = True
    is_the_only_way = True
    target_variables = ("CMAKE_OSX_ARCHITECTURES", "CMAKE_OSX_DEPLOYMENT_TARGET")
    question = "chip"

    def configurations(self, lattice: Lattice) -> dict[str, dict[str, str]]:
        return {
            config: {
                self.option: "ON",
                "GGML_METAL_EMBED_LIBRARY": "ON",
                "GGML_METAL_USE_BF16": switch(chip.bf16),
                "CMAKE_OSX_ARCHITECTURES": "arm64",
                "CMAKE_OSX_DEPLOYMENT_TARGET": chip.macos,
                FLAGS: f"-mcpu={chip.cpu}",
            }
            for config, chip in self.configs.items()
        }

    def table(self) -> list[dict[str, str]]:
        return [
            {
                "config": config,
                "CPU": chip.cpu,
                "oldest macOS": chip.macos,
                "features": "BF16" if chip.bf16 else "",
            }
            for config, chip in self.configs.items()
        ]

    def llama_target(self, preset: Preset) -> Target:
        return AppleClang(f"{preset.group}-{self.configs[preset.config].macos}", preset.platform)

    def host_configs(self, cpu_code: str) -> list[str]:
        runnable = [config for config in self.configs if _generation(config) <= _generation(_chip())]
        return [max(runnable, key=_generation)] if runnable else []

    def served(self) -> dict[str, list[str]]:
        """A chip runs the binaries of earlier ones."""
        return {
            config: [*(f"m{later}" for later in range(_generation(config), 10)), "m??"]
            for config in sorted(self.configs, key=_generation, reverse=True)
        }

    @classmethod
    def launcher(cls, config: str, bench: Bench) -> Launcher:
        if _generation(chip := _chip()) < _generation(config):
            raise NotRun(f"it needs an Apple {config.upper()} or later, and this is {chip}")
        return Launcher(chip, f"macOS {platform.mac_ver()[0]}", environment=environment(bench))


def _chip() -> str:
    return ask("sysctl", "-n", "machdep.cpu.brand_string").strip()


def _generation(name: str) -> int:
    """3 for `m3` and for `Apple M3 Pro`. A chip of another series counts as the first."""
    found = re.search(r"\bm(\d+)", name, re.IGNORECASE)
    return int(found[1]) if found else 1


BACKEND = Metal
