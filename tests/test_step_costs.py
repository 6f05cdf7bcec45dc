"""The estimates behind the figures for the whole matrix."""

import json

import pytest
from step_costs import Costs


@pytest.fixture
def report(tmp_path):
    def write(times, cached=False):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        steps = [
            {"name": name, "cpu_s": cpu_s, "saved_s": 1, "cached": cached} for name, cpu_s in times.items()
        ]
        path.write_text(json.dumps({"steps": steps}))
        return path

    return write


def device(config, shard, backend="cuda"):
    return f"component/{backend}-device-{config}-{shard}of2"


def test_the_dearest_build_of_a_step_counts_before_a_restored_one(report):
    costs = Costs([report({"variants": 9}), report({"variants": 2}), report({"variants": 50}, cached=True)])
    assert costs.cpu_s("variants") == 9
    assert Costs([report({"variants": 2}, cached=True)]).cpu_s("variants") == 3


def test_a_step_that_was_not_built_costs_what_those_of_its_kind_and_platform_did(report):
    times = {
        "component/ggml-cpu-x86_64-linux-musl-ylkkk": 30,
        "component/ggml-cpu-x86_64-linux-musl-kkkkk": 10,
        "component/ggml-cpu-aarch64-freebsd-kk": 7,
        "component/ggml-cuda-x86_64-linux-gnu": 300,
        "component/ggml-cuda-x86_64-linux-gnu-90": 4,
    }
    costs = Costs([report(times)])
    assert costs.cpu_s("component/ggml-cpu-x86_64-linux-musl-klzkk") == 20
    assert costs.cpu_s("component/ggml-cpu-aarch64-freebsd-ql") == 7
    assert costs.cpu_s("component/ggml-cuda-aarch64-linux-gnu") == 300
    assert costs.cpu_s("component/ggml-rocm-x86_64-linux-gnu-gfx90a") == 4
    with pytest.raises(SystemExit, match="no report holds a step like"):
        costs.cpu_s("component/core-x86_64-linux-musl")


def test_device_code_is_scaled_from_a_part(report):
    parts = report({device(120, 1): 20, device("gfx1100", 1, "rocm"): 5})
    costs = Costs([parts, report({device(90, 1): 10, device(90, 2): 30})])
    assert costs.cpu_s(device(90, 2)) == costs.cpu_s(device(89, 2)) == 30
    assert costs.cpu_s(device(120, 2)) == costs.cpu_s(device(121, 2)) == 60
    assert costs.cpu_s(device("gfx942", 2, "rocm")) == 15
