"""Decides where a preset's binary runs on this machine, if anywhere."""

from llamake.matrix import host
from llamake.matrix.host import Host
from llamake.matrix.preset import Preset
from llamake.smoke import emulators, gpus, machine
from llamake.smoke.runner import Lab, NotRun, Runner

_SYSTEMS = {"linux": "Linux", "windows": "Windows", "freebsd": "FreeBSD", "macos": "macOS"}


def choose(preset: Preset, lab: Lab) -> Runner:
    """Raises NotRun, with the reason, where there is no way."""
    here = Host.here()
    system = _SYSTEMS.get(preset.os, preset.os)
    on_gpu = gpus.BY_BACKEND.get(preset.backend)
    lacking = _lacking(preset, lab, here)
    if preset.os == here.os and on_gpu:
        if lacking:
            raise NotRun(f"this CPU {lacking}, and an emulated one has no GPU driver")
        return on_gpu(preset, lab)
    if preset.os == here.os == "linux" and (lacking or lab.settings.emulate):
        return emulators.qemu(preset)
    if preset.os not in (here.os, "windows"):
        raise NotRun(f"it needs a {system} machine")
    if on_gpu:
        raise NotRun("only CPU presets are run under Wine")
    if lacking:
        raise NotRun(f"this CPU {lacking}, and qemu-user runs no {system} program")
    return Runner(machine.cpu_name()) if preset.os == here.os else emulators.wine(lab)


def _lacking(preset: Preset, lab: Lab, here: Host) -> str:
    """What keeps this CPU from running the preset's code, as a predicate; empty if nothing does."""
    if preset.arch != here.arch:
        return f"is not {preset.arch}"
    if here.os != "linux":
        return "has features that can be read only on Linux" if preset.features else ""
    lattice = lab.lattices[preset.arch]
    missing = lattice.ordered(preset.features - host.cpu_features(lattice))
    return f"lacks {', '.join(missing)}" if missing else ""
