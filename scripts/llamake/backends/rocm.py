"""The ROCm backend."""

from fnmatch import fnmatchcase
from pathlib import Path

from llamake import cards
from llamake.backends.base import Backend, Names, Target, Words, native_programs, switch
from llamake.base import layout
from llamake.base.errors import LlamakeError
from llamake.matrix.lattice import Lattice
from llamake.matrix.preset import PROBE, Preset
from llamake.tooling.tools import Tools

_ROCWMMA = "GGML_HIP_ROCWMMA_FATTN"
# AMD's own layout, then Debian's.
_CLANGS = ("llvm/bin/clang++", "lib/llvm/bin/clang++", "lib/llvm-*/bin/clang++")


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
                _ROCWMMA: switch(self.uses_rocwmma(config)),
                "CMAKE_HIP_ARCHITECTURES": config,
            }
            for config in self.configs
        }

    def probe_variables(self) -> dict[str, str]:
        return {}

    def llama_target(self, preset: Preset) -> Target:
        return Target(preset.group, ("rocm",))

    def programs(self, tools: Tools) -> dict[str, list[str]]:
        cxx = _clang(tools)
        return native_programs(cxx.with_name("clang"), cxx, "-s", "-Qunused-arguments")

    def settings(self, preset: Preset, tools: Tools, accepted: list[str]) -> dict[str, str]:
        root = tools.path("rocm")
        settings = {"CMAKE_HIP_COMPILER": str(_clang(tools)), "CMAKE_PREFIX_PATH": str(root)}
        wanted = (
            self.uses_rocwmma(preset.config)
            and _ROCWMMA in (layout.SOURCE / "ggml/CMakeLists.txt").read_text()
        )
        if wanted and not (root / "include" / "rocwmma").is_dir():
            if "rocwmma" not in accepted:
                raise LlamakeError(
                    f"{root} has no rocWMMA, so {preset.config} would lose its fast flash attention",
                    "install rocWMMA, or accept the loss in config: accept_missing: [rocwmma]",
                )
            settings[_ROCWMMA] = "OFF"
        return settings

    def host_configs(self, cpu_code: str) -> list[str]:
        present = [name for name in cards.amd() if name in self.configs]
        return [*present, PROBE] if present else []

    def table(self) -> list[dict[str, str]]:
        return [
            {"config": config, "features": "rocWMMA" * self.uses_rocwmma(config)} for config in self.configs
        ]


def _clang(tools: Tools) -> Path:
    root = tools.path("rocm")
    for pattern in _CLANGS:
        if found := sorted(root.glob(pattern)):
            return found[-1]
    raise LlamakeError(
        f"the ROCm in {root} has no {_CLANGS[0]}", "give its top folder, such as /opt/rocm, as tools.rocm"
    )
