"""The options that keep nvcc's output the same from run to run."""

import shlex
import subprocess

import pytest

from llamake.tooling.tools import Tools
from machinery import needs_cuda

WITH_A_GAP = "__global__ void sum(int *to, const int4 *from) { *to = from->x + from->y + from->w; }"


@needs_cuda
@pytest.mark.parametrize("config", ["75", "90"])
def test_the_pinned_nvcc_fills_no_gap_between_loads(catalog, tmp_path, config):
    """The option is not documented, and nvcc goes on after one that it does not know."""
    given = catalog.backends["cuda"].settings(catalog[f"x86_64-linux-cuda-{config}"], Tools.default(), None)
    (source := tmp_path / "sum.cu").write_text(WITH_A_GAP)
    nvcc = [given["CMAKE_CUDA_COMPILER"], "-ccbin", given["CMAKE_CUDA_HOST_COMPILER"], f"-arch=sm_{config}"]

    def loads_all_four(*flags):
        command = [*nvcc, *flags, "--ptx", source, "-o", tmp_path / "sum.ptx"]
        assert not subprocess.run(command, check=True, capture_output=True).stderr
        return ".v4.u32" in (tmp_path / "sum.ptx").read_text()

    assert loads_all_four() and not loads_all_four(*shlex.split(given["CMAKE_CUDA_FLAGS"]))
