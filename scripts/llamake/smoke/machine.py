"""What decides whether and where binaries run on this machine. Read from files alone, so that it is quick."""

import os
import platform
import re
import shutil
from pathlib import Path

# Where the Vulkan loader looks for drivers.
_VULKAN_DRIVERS = ("etc/vulkan/icd.d", "usr/share/vulkan/icd.d", "usr/local/share/vulkan/icd.d")
_DRIVER_VERSIONS = ("proc/driver/nvidia/version", "sys/module/nvidia/version", "sys/module/amdgpu/version")
_DEVICE_NODES = ("dri/renderD*", "nvidia[0-9]*", "kfd", "dxg")
_EMULATORS = ("qemu-x86_64", "qemu-aarch64", "wine")
GPU_VARIABLES = (
    "VK_",
    "GGML_",
    "CUDA_VISIBLE_",
    "HIP_",
    "ROCR_",
    "HSA_",
    "RADV_",
    "__EGL_",
    "__GLX_",
    "__NV_",
)
"""The beginnings of the environment variables by which users choose and tune a GPU."""


def cpu_name(root: Path = Path("/")) -> str:
    """The CPU's model. Linux on aarch64 gives only its maker's and its part's numbers."""
    text = _text(root / "proc/cpuinfo")
    names = re.findall(r"^model name\s*: *(.+)$", text, re.MULTILINE)
    numbers = re.findall(r"^CPU (?:implementer|part)\s*: *(.+)$", text, re.MULTILINE)
    return names[0] if names else " ".join([platform.machine(), "CPU", *dict.fromkeys(numbers)])


def emulator(name: str) -> str | None:
    """Debian's qemu-user-static adds a suffix to the names."""
    return shutil.which(name) or shutil.which(f"{name}-static")


def gpu_variables() -> dict[str, str]:
    return {name: text for name, text in os.environ.items() if name.startswith(GPU_VARIABLES)}


def fingerprint(root: Path = Path("/")) -> dict[str, object]:
    """Plain data that changes when a smoke test might give another verdict here."""
    flags = re.search(r"^(?:flags|Features)\s*:(.*)$", _text(root / "proc/cpuinfo"), re.MULTILINE)
    gpus = (_text(path) for path in root.glob("sys/class/drm/renderD*/device/device"))
    nodes = sorted(path.name for pattern in _DEVICE_NODES for path in (root / "dev").glob(pattern))
    return {
        "system": [platform.system(), platform.machine()],
        "cpu": [cpu_name(root), " ".join(sorted(flags[1].split())) if flags else ""],
        "gpus": [*nodes, *sorted(gpus)],
        # Most GPU drivers are part of the kernel.
        "drivers": [platform.release() if nodes else "", *(_text(root / name) for name in _DRIVER_VERSIONS)],
        "vulkan": sorted(
            f"{path.name} {' '.join(_text(path).split())}"
            for folder in _VULKAN_DRIVERS
            for path in (root / folder).glob("*.json")
        ),
        "emulators": {name: Path(path).stat().st_size for name in _EMULATORS if (path := emulator(name))},
        "variables": gpu_variables(),
    }


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip() if path.is_file() else ""
