"""The CUDA backend."""

from pathlib import Path

from llamake import cards
from llamake.backends.base import Backend, Names, Target, native_programs
from llamake.base import process
from llamake.base.errors import LlamakeError
from llamake.matrix.lattice import Lattice
from llamake.matrix.preset import PROBE, Preset
from llamake.tooling.tools import Tools

_SPECS = "builtin.specs"
# Without these, nvcc writes its process id into each object, and a hash of the source's folder into symbols.
_SAME_BYTES = "--objdir-as-tempdir -Xcudafe=--orig_src_path_name=source -Xcicc=--orig_src_path_name=source"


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
        flags = ["-s", "-static-libgcc", "-static-libstdc++"]
        # conda's gcc puts its own folder in every RPATH. It keeps gcc's own rules beside its edited ones.
        if Path(
            process.run([tools.path("cc"), f"-print-file-name={_SPECS}"], "asking gcc").strip()
        ).is_absolute():
            flags.append(f"-specs={_SPECS}")
        programs = native_programs(tools.path("cc"), tools.path("cxx"), *flags)
        # Not every GNU ar leaves times and owners out unless it is told to.
        return programs | {name: [*programs[name], "-D"] for name in ("ar", "ranlib")}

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
            "CMAKE_CUDA_FLAGS": _SAME_BYTES,
            # By name, so that the compiler's own is linked and not the build machine's.
            "CUDAToolkit_rt_LIBRARY": "rt",
        }

    def host_configs(self, cpu_code: str) -> list[str]:
        runnable = ([c for c in self.configs if card.runs(c)] for card in cards.nvidia() if card.visible)
        best = [max(configs, key=cards.number) for configs in runnable if configs]
        return [*best, PROBE] if best else []

    def table(self) -> list[dict[str, str]]:
        return [{"config": config, "GPU architecture": f"sm_{config}"} for config in self.configs]
