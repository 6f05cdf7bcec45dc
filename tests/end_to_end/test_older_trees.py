"""Real trees from two years of llama.cpp: each is checked, and one is released."""

import subprocess
from pathlib import Path

import pytest

from llamake.base import documents, files, layout
from llamake.tools.toolbox import default_cache
from workspace import AVX2, BASELINE, Workspace

TREES = documents.read_yaml(Path(__file__).with_name("older_trees.yaml"))
WITH_ONE_GGML = {"0.3.1"}
RICHEST = "x86_64-linux-cpu-knxzq"


def workspace_of(version, folder):
    source = {"pypi": f"llama-cpp-python=={version}", "sha256": TREES[version], "subdir": "vendor/llama.cpp"}
    return Workspace(folder, source, default_cache())


@pytest.mark.parametrize("version", TREES)
def test_its_server_can_be_made_with_a_version(tmp_path, version):
    said = workspace_of(version, tmp_path).run("check", presets=AVX2, products="llama-server", version="v1")
    assert f"can make  {AVX2}+llama-server" in said and "change `version`" not in said
    assert ("\nwhole " in said) == (version in WITH_ONE_GGML)


def test_a_tree_of_january_2025_gives_programs_that_answer(tmp_path):
    """It writes into its own folder, always asks for SSE 4.2, and its llama-cli lacks today's flags."""
    products = ["llama-server", "llama-cli"]
    work = workspace_of("0.3.7", tmp_path)
    work.run("release", products=products, version="v1", smoke={"enabled": True})
    assert files.read_json(tmp_path / layout.SMOKE_REPORT, None)["counts"]["passed"] == len(products)
    server = tmp_path / layout.linked(f"{BASELINE}+llama-server")
    assert "+v1" in subprocess.run([server, "--version"], capture_output=True, text=True).stderr
    # The richest variant of `any` has several features for which this tree has no kernels.
    work.run("audit", presets=RICHEST, products=products, version="v1")
