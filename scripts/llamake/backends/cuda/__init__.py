"""The CUDA backend."""

from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field, StringConstraints

from llamake.backends.base import Backend, Wishes, check_kernel_files
from llamake.backends.cuda import devices
from llamake.backends.devices import Bench, Launcher
from llamake.base.documents import Folded, Listed
from llamake.base.errors import LlamakeError
from llamake.base.program import Program
from llamake.matrix.lattice import Lattice
from llamake.matrix.preset import PROBE, Preset
from llamake.tooling.toolchains import Gcc, Target
from llamake.tooling.tools import Tools

FOLDER = Path(__file__).resolve().parent

# Without these, nvcc writes its process id into each object, and a hash of the source's folder into symbols.
_SAME_BYTES = "--objdir-as-tempdir -Xcudafe=--orig_src_path_name=source -Xcicc=--orig_src_path_name=source"

Architecture = Annotated[str, StringConstraints(pattern=r"^[1-9][0-9][0-9]?[af]?$"), Folded]


class Cuda(Backend):
    configs: Annotated[list[Architecture], Listed] = Field(min_length=1)

    name = "cuda"
    title = "CUDA"
    ggml_name = "CUDA"
    option = "GGML_CUDA"
    library_tools = ("cuda",)
    shards = 8
    per_config = True
    holds_variants = True
    without_devices: ClassVar = {"CUDA_VISIBLE_DEVICES": ""}
    device_code = "cuda"
    device_sections = (".nv_fatbin",)
    question = "probe"

    def configurations(self, lattice: Lattice) -> dict[str, dict[str, str]]:
        return {
            config: {self.option: "ON", "GGML_STATIC": "ON", "CMAKE_CUDA_ARCHITECTURES": config}
            for config in self.configs
        }

    def probe_variables(self) -> dict[str, str]:
        return {
            "LLAMA_INSTALL_PROBE_ARCHS": ",".join(self.configs),
            "CMAKE_CUDA_ARCHITECTURES": ";".join(self.configs),
        }

    def table(self) -> list[dict[str, str]]:
        return [{"config": config, "GPU architecture": f"sm_{config}"} for config in self.configs]

    def llama_target(self, preset: Preset) -> Target:
        return Gcc(f"{preset.platform}-gcc", preset.platform)

    def settings(self, preset: Preset, tools: Tools, wishes: Wishes) -> dict[str, str]:
        toolkit = tools.path("cuda")
        if not (toolkit / "bin" / "nvcc").is_file():
            raise LlamakeError(
                f"the CUDA toolkit {toolkit} has no bin/nvcc", "give its top folder as tools.cuda"
            )
        return {
            "CUDAToolkit_ROOT": str(toolkit),
            "CMAKE_CUDA_COMPILER": str(toolkit / "bin" / "nvcc"),
            "CMAKE_CUDA_HOST_COMPILER": str(tools.path("cxx")),
            "CMAKE_CUDA_FLAGS": f"{_SAME_BYTES} -Xcompiler=-fPIC,-fstack-protector-strong",
            # By name, so that the compiler's own is linked and not the build machine's.
            "CUDAToolkit_rt_LIBRARY": "rt",
            "LLAMAKE_BLAS": "" if self.links_vendor_libraries(wishes) else str(FOLDER),
        }

    def links_vendor_libraries(self, wishes: Wishes) -> bool:
        return wishes.cublas == "static"

    def probe_settings(self) -> dict[str, str]:
        reaches = {config: devices.reach(config) for config in devices.best_first(self.configs)}
        rows = ",".join(f'{{"{config}",{gpus[0]},{gpus[-1]}}}' for config, gpus in reaches.items())
        return super().probe_settings() | {"LLAMAKE_PROBE_TABLE": rows}

    def host_configs(self, cpu_code: str) -> list[str]:
        ranked = devices.best_first(self.configs)
        runnable = ([c for c in ranked if card.runs(c)] for card in devices.cards() if card.visible_as)
        best = [configs[0] for configs in runnable if configs]
        return [*best, PROBE] if best else []

    def config_for(self, model: str) -> str | None:
        return next(
            (each for each in devices.best_first(self.configs) if int(model) in devices.reach(each)), None
        )

    def served(self) -> dict[str, list[str]]:
        """The probe names the best of all configs. Another serves too if it runs on all the same GPUs."""
        gpus = {config: set(devices.reach(config)) for config in devices.best_first(self.configs)}
        return {config: [answer for answer in gpus if gpus[answer] <= gpus[config]] for config in gpus}

    @classmethod
    def launcher(cls, config: str, bench: Bench) -> Launcher:
        return devices.launcher(config, bench)

    @classmethod
    def check_device_code(cls, program: Program, config: str) -> str:
        from llamake.backends.cuda import code

        return check_kernel_files(code.units(program), f"sm_{config.rstrip('af')}")


BACKEND = Cuda
