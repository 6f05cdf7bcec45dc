"""The kernels that stand in for cuBLAS, on a real GPU."""

import os
import subprocess
from pathlib import Path

import pytest

from llamake.backends import cuda
from llamake.backends.cuda import devices
from machinery import need
from workspace import STANDIN


# A newer GPU runs older code through its PTX, so one card tries each path.
@pytest.mark.parametrize("architecture", [75, 80])
def test_every_type_and_layout_gives_the_cpus_sums(tmp_path, architecture):
    if not any(card.capability >= architecture for card in devices.cards()):
        pytest.skip("needs an NVIDIA GPU")
    sources = [
        Path(__file__).with_name("check.cu"),
        *(cuda.FOLDER / name for name in ("blas.cpp", "kernels.cu")),
    ]
    options = [f"-arch=compute_{architecture}", "-O2", "-use_fast_math", f"-I{STANDIN / 'ggml/src'}", "-ldl"]
    subprocess.run([need("nvcc"), *options, *sources, "-o", tmp_path / "check"], check=True)
    result = subprocess.run(
        [tmp_path / "check"], env=os.environ | {"LLAMAKE_CUBLAS": "off"}, capture_output=True, text=True
    )
    assert (result.stdout, result.stderr.count("built-in BLAS kernels")) == ("132 cases\n", 1)
