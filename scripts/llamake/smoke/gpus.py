"""For each GPU backend: whether this machine has a device that suits a preset, and how to reach it."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from llamake import cards
from llamake.base import files, process
from llamake.base.errors import LlamakeError
from llamake.matrix.preset import Preset
from llamake.smoke import machine, vulkan_devices
from llamake.smoke.runner import Lab, NotRun, Runner, Unprepared

QUERY_TIMEOUT_S = 120


def _environment(lab: Lab) -> dict[str, str]:
    """What the user has set for the GPU, with every driver's cache of shaders in the shared folder."""
    shaders = lab.shared / "shaders"
    shaders.mkdir(parents=True, exist_ok=True)
    caches = ("XDG_CACHE_HOME", "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "CUDA_CACHE_PATH")
    searched = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "XDG_DATA_DIRS") if name in os.environ}
    return machine.gpu_variables() | searched | dict.fromkeys(caches, str(shaders))


def _ask(command: list[str], environment: Mapping[str, str]) -> str:
    return _answer(tuple(command), tuple(environment.items()))


@cache
def _answer(command: tuple[str, ...], variables: tuple[tuple[str, str], ...]) -> str:
    remedy = "the fault is in the GPU's driver, not in the build"
    try:
        query = subprocess.run(
            command, env=process.environment(dict(variables)), capture_output=True, timeout=QUERY_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise LlamakeError(f"the search for a GPU hung for {QUERY_TIMEOUT_S} s", remedy) from None
    if query.returncode < 0:
        raise LlamakeError(f"the search for a GPU {process.ending(query.returncode)}", remedy)
    return "" if query.returncode else query.stdout.decode(errors="replace")


def vulkan(lab: Lab) -> Runner:
    """The machine's GPU, or else lavapipe."""

    def listed() -> list[dict[str, str]] | None:
        return json.loads(_ask([sys.executable, "-I", "-S", vulkan_devices.__file__], environment) or "[]")  # type: ignore[no-any-return]

    environment = _environment(lab)
    if (devices := listed()) is None:
        environment |= _pinned_loader(lab, environment)
        devices = listed()
    if gpus := [device for device in devices or [] if device["kind"] in ("discrete", "integrated")]:
        names = tuple(gpu["name"] for gpu in gpus)
        drivers = ", ".join(dict.fromkeys(gpu["driver"] for gpu in gpus))
        device = ", ".join(dict.fromkeys(names))
        return Runner(device, drivers, environment=environment, backend="Vulkan", gpus=names)
    environment |= _pinned_loader(lab, environment) | {
        "VK_DRIVER_FILES": str(_tool(lab, "lavapipe")),
        "VK_LOADER_LAYERS_DISABLE": "~implicit~",
        # ggml passes over a software device unless it is named.
        "GGML_VK_VISIBLE_DEVICES": "0",
        "LP_NUM_THREADS": str(lab.threads),
    }
    if not (devices := listed()):
        cause = f"there is no GPU, and lavapipe does not load from {environment['VK_DRIVER_FILES']}"
        raise Unprepared(cause, "check `tools.lavapipe` and `tools.vulkan_loader`, if you set them")
    name, driver = devices[0]["name"], devices[0]["driver"]
    return Runner(name, driver, software=True, environment=environment, backend="Vulkan", gpus=(name,))


def _vulkan_for_llama(preset: Preset, lab: Lab) -> Runner:
    """On lavapipe nearly all the time goes into compiling matrix shaders, so ask for few and plain ones."""
    runner = vulkan(lab)
    if not runner.software:
        return runner
    # Up to 32 tokens take one tile size; more than 16 keep the outputs, half as many, off the vector shaders.
    return replace(
        runner,
        batch=22,
        environment={"GALLIVM_PERF": "nopt", "GGML_VK_DISABLE_COOPMAT": "1", **runner.environment},
    )


def _tool(lab: Lab, name: str) -> Path:
    try:
        lab.tools.identity(name)
    except LlamakeError as unpinned:
        raise NotRun(f"there is no Vulkan GPU here, and {unpinned.cause}") from None
    try:
        return lab.tools.path(name)
    except LlamakeError as error:
        cause = f"the system's Vulkan loader is missing or lists no GPU, and {error.cause}"
        raise Unprepared(cause, error.remedy) from None


def _pinned_loader(lab: Lab, environment: Mapping[str, str]) -> dict[str, str]:
    """Puts the loader on the library path alone: its neighbours would displace the system's libraries."""
    loader = _tool(lab, "vulkan_loader")
    folder = lab.shared / f"loader-{files.digest(bytes(loader))[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / "libvulkan.so.1").symlink_to(loader)
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), environment.get("LD_LIBRARY_PATH")]))
    }


def cuda(preset: Preset, lab: Lab) -> Runner:
    found = cards.nvidia()
    if not found:
        raise NotRun("there is no NVIDIA GPU here")
    for card in found:
        if card.visible and card.runs(preset.config):
            environment = _environment(lab) | {"CUDA_VISIBLE_DEVICES": card.uuid}
            return Runner(card.name, card.driver, environment=environment, backend="CUDA")
    here = ", ".join(dict.fromkeys(f"{card.name} (sm_{card.capability})" for card in found))
    raise NotRun(f"no visible GPU runs code for sm_{preset.config}: this machine has {here}")


def rocm(preset: Preset, lab: Lab) -> Runner:
    names = cards.amd()
    if preset.config not in names:
        raise NotRun(
            f"there is no {preset.config} GPU here" + (f", only {', '.join(names)}" if names else "")
        )
    environment = {"ROCR_VISIBLE_DEVICES": str(names.index(preset.config))} | _environment(lab)
    return Runner(
        f"AMD {preset.config}", f"amdgpu {platform.release()}", environment=environment, backend="ROCm"
    )


def metal(preset: Preset, lab: Lab) -> Runner:
    chip, generation = cards.apple()
    if generation < cards.number(preset.config):
        raise NotRun(f"it needs an Apple {preset.config.upper()} or later, and this is {chip}")
    return Runner(chip, f"macOS {platform.mac_ver()[0]}", environment=_environment(lab), backend="MTL")


BY_BACKEND: dict[str, Callable[[Preset, Lab], Runner]] = {
    "vulkan": _vulkan_for_llama,
    "cuda": cuda,
    "rocm": rocm,
    "metal": metal,
}
