"""The NVIDIA, AMD and Apple GPUs of this machine, as their drivers list them."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from llamake.base.errors import LlamakeError

AMD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
TIMEOUT_S = 120


@dataclass(frozen=True)
class NvidiaCard:
    uuid: str
    name: str
    driver: str
    capability: int
    """90 for 9.0."""
    visible: bool

    def runs(self, config: str) -> bool:
        """Code runs on later GPUs of its own generation, but 120 is compiled as 120a, for 12.0 alone."""
        wanted = number(config)
        return self.capability == wanted or (
            self.capability // 10 == wanted // 10 != 12 and self.capability > wanted
        )


def number(config: str) -> int:
    """90 for `90a`, 3 for `m3`."""
    return int(re.sub(r"\D", "", config) or 0)


def nvidia() -> list[NvidiaCard]:
    said = _ask(
        "nvidia-smi", "--query-gpu=uuid,index,compute_cap,driver_version,name", "--format=csv,noheader"
    )
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [
        NvidiaCard(
            uuid,
            name,
            driver,
            int(major + minor),
            allowed is None or bool({uuid, index} & {*allowed.split(",")}),
        )
        for uuid, index, major, minor, driver, name in re.findall(
            r"^(\S+), (\d+), (\d+)\.(\d), (\S+), (.+)$", said, re.M
        )
    ]


def amd() -> list[str]:
    """The gfx name of each, in the order that ROCm numbers them."""
    nodes = sorted(AMD_NODES.glob("*/properties"), key=lambda path: int(path.parent.name))
    versions = (re.search(r"^gfx_target_version ([1-9]\d*)", path.read_text(), re.M) for path in nodes)
    numbers = [int(version[1]) for version in versions if version]
    return [f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}" for version in numbers]


def apple() -> tuple[str, int]:
    """The chip's name, and its generation; 0 if it is no M chip."""
    chip = _ask("sysctl", "-n", "machdep.cpu.brand_string").strip()
    generation = re.search(r"\bM(\d+)", chip)
    return chip, int(generation[1]) if generation else 0


def _ask(program: str, *arguments: str) -> str:
    """Empty if the program is not installed, or finds no device."""
    if not (path := shutil.which(program)):
        return ""
    try:
        return subprocess.run([path, *arguments], capture_output=True, text=True, timeout=TIMEOUT_S).stdout
    except subprocess.TimeoutExpired:
        raise LlamakeError(
            f"{program} did not answer in {TIMEOUT_S} s", "the fault is in the GPU's driver"
        ) from None
