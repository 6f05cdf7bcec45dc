"""The kernels' modules and a device, from the pinned tools. A release tree brings its own modules instead."""

from llamake.base.layout import KERNEL_TABLE
from llamake.gpu.adapter import Device, open_device
from llamake.shaders import glslc, table
from llamake.tooling.tools import Tools


def modules() -> dict[str, bytes]:
    return glslc.compile_all(table.load(KERNEL_TABLE), KERNEL_TABLE.parent, Tools.default())


def device() -> Device:
    tools = Tools.default()
    return open_device(lambda: (tools.path("lavapipe"), tools.path("vulkan_loader")))
