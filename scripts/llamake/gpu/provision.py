"""The kernels' modules and a device, from the pinned tools. A release tree brings its own modules instead."""

from llamake.gpu.adapter import Device, open_device
from llamake.layout import WORKFLOW
from llamake.shaders import glslc, table
from llamake.tools import Tools

TABLE = WORKFLOW / "shaders" / "kernels.yaml"


def modules() -> dict[str, bytes]:
    return glslc.compile_all(table.load(TABLE), TABLE.parent, Tools.default())


def device() -> Device:
    tools = Tools.default()
    return open_device(lambda: (tools.path("lavapipe"), tools.path("vulkan_loader")))
