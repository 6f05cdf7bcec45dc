"""Only a machine of the same kind reuses a verdict, and "not run" stays only while the test cannot run."""

import os
from types import SimpleNamespace

import pytest
from snakemake.settings.types import DAGSettings

from llamake import config
from llamake.backends import rocm
from llamake.backends.vulkan import vulkan_device as vulkan
from llamake.base import files, layout
from llamake.base.digests import Digests
from llamake.hardware import this_machine
from llamake.hardware.platforms import Platform
from llamake.scheduling import compared_params, request
from llamake.scheduling.facts import Execution, Planned
from llamake.scheduling.pipeline import Pipeline
from llamake.scheduling.review import Review
from llamake.smoke import placement, verdicts
from llamake.smoke.settings import SmokeContext, SmokeSettings
from llamake.tools.toolbox import Tools
from llamake.workdir import ledger

LOG = "logs/step.log"


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    """Returns a function that sets what nvidia-smi lists."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return lambda cards: files.write(
        tmp_path / "bin/nvidia-smi", f"#!/bin/sh\necho '{cards}'", executable=True
    )


def test_another_cpu_with_the_same_name_gets_a_verdict_of_its_own(workdir, monkeypatch):
    read, cpu = this_machine.read, {}
    monkeypatch.setattr(
        this_machine, "read", lambda path: cpu["info"] if path.name == "cpuinfo" else read(path)
    )
    others = ["flags : avx avx512f", "cpu family : 26", "model : 17", "stepping : 2", "CPU part : 0xd4f"]
    for runs, line in [(1, "cpu MHz : 2000"), (1, "cpu MHz : 3000"), *enumerate(others, 2)]:
        cpu["info"] = f"model name : AMD EPYC\n{line}\n"
        assert (workdir.smoke(workdir.cpu)["device"], workdir.runs()) == ("AMD EPYC", runs)


@pytest.mark.parametrize("name", ["vulkan-kkkkk", "cuda-90", "rocm-gfx1100"])
def test_another_gpu_with_the_same_name_has_another_key(catalog, tmp_path, monkeypatch, nvidia_smi, name):
    monkeypatch.setattr(Platform, "here", lambda: Platform("x86_64", "linux"))
    monkeypatch.setattr(rocm, "NODES", tmp_path / "nodes")
    context = SmokeContext(
        Tools(tmp_path / "cache"), tmp_path / "shared", 1, SmokeSettings(), catalog.lattices
    )

    def on_card(number):
        nvidia_smi(f"GPU-{number}, 0, 9.0, 580.1, Card")
        files.write(tmp_path / "nodes/1/properties", f"gfx_target_version 110000\ndevice_id {number}\n")
        listed = [{"name": "Card", "kind": "integrated", "driver": "1", "identity": str(number)}]
        monkeypatch.setattr(vulkan, "_devices", lambda **_: listed)
        launcher = placement.choose(catalog[f"x86_64-linux-{name}"], context)
        return launcher.device, verdicts.action("llamake.smoke.binary.binary_test", launcher, context, {}).key

    first, again, other = map(on_card, (1, 1, 2))
    assert first == again and first[0] == other[0] and first[1] != other[1]


def is_due_after(workdir, name, fault=""):
    """Run a smoke job. Returns a function that says whether a later run, with these changes, repeats it."""
    status = workdir.smoke(name, fault)["status"]

    def pipeline_and_params(**given):
        resolved = config.resolve({"cache": "cache"} | given)
        decisions = {"selected": [name], "additions": [], "machine": "", "cores": 1, "uses_storage": False}
        pipeline = Pipeline(request.of(resolved, decisions, Digests()))
        return pipeline, compared_params.of("smoke_binary", pipeline, Tools(resolved.cache))

    verdict, recorded = layout.smoke_verdict(name), list(map(repr, pipeline_and_params()[1]))
    job = Planned(
        f"smoke_binary/{name}", LOG, [], [str(verdict)], recorded, handle=SimpleNamespace(output=[])
    )
    ledger.add({str(verdict): files.file_digest(verdict)}, job.name)

    def is_due(given=None, on_cluster=False):
        pipeline, params = pipeline_and_params(**given or {})
        execution = Execution(True, False, False, not on_cluster, None, [], bool, {}.get, DAGSettings())
        review = Review([job], {job.name: params}, execution, pipeline, Digests())
        return bool(review.changes or review.forced)

    assert not is_due()
    return status, is_due


def test_not_run_is_tried_again_wherever_a_gpu_may_have_come(workdir, nvidia_smi):
    nvidia_smi("")
    status, is_due = is_due_after(workdir, f"{Platform.here()}-cuda-90")
    assert status == "not run"
    assert is_due({"gpu_partition": "cards"}) and is_due(on_cluster=True)
    nvidia_smi("GPU-a, 0, 9.0, 580.1, Card")
    assert is_due()


def test_a_vulkan_binary_that_passed_is_tested_again_on_a_new_gpu_partition(workdir, gpu):
    status, is_due = is_due_after(workdir, workdir.vulkan, "backend=Vulkan")
    assert status == "passed" and is_due({"gpu_partition": "cards"}) and not is_due(on_cluster=True)


def test_what_no_node_can_run_is_not_tried_again(workdir):
    status, is_due = is_due_after(workdir, "aarch64-freebsd-cpu-kk")
    assert status == "not run" and not is_due(on_cluster=True)
