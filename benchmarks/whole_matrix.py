"""Extrapolates the cost of every preset from the reports of some, beside one plain build for each preset.

The reports must hold a step of each kind. step_costs.py says how the other steps are estimated.

A preset's plain build counts as the components that only it would compile, with one CPU variant unless it is
an `any`. Plain builds are not charged for zig's runtimes, links, audits or packing, and they get llamake's
price for the shaders. matrix.py measures real ones.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import workflow
from step_costs import Costs

from llamake.backends.components import Kind
from llamake.catalog.all_presets import Catalog
from llamake.hardware.preset import ANY, Preset

SELECTIONS = {
    "CPU and Vulkan": workflow.MATRIX,
    "CUDA for Linux": ["*-linux-cuda-*"],
    "CUDA for Linux, without `any`": ["*-linux-cuda-*", "!*-any"],
    "all but Metal": ["*", "!*-metal-*"],
}


def components_s(preset: Preset, catalog: Catalog, costs: Costs) -> float:
    parts = catalog.components(preset)
    own = (part for part in parts if part.kind not in (Kind.CPU, Kind.OVERLAY) and not part.is_for_one_gpu)
    steps = [f"component/{part.name}" for part in own] + ["ggml_shaders"] * parts.need_shaders
    variants = [costs.cpu_s(f"component/{part.name}") for part in parts.variants]
    has_all_variants = preset.config == ANY and not parts.device_code
    return sum(map(costs.cpu_s, steps)) + (sum if has_all_variants else statistics.mean)(variants)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reports", type=Path, nargs="+", help="the reports/run.json of cold runs")
    args = parser.parse_args()
    catalog, costs = Catalog.load(), Costs(args.reports)
    for label, globs in SELECTIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            jobs = workflow.plan(Path(folder), {"presets": globs}, "build")
        steps = [job.step for job in jobs if job.step and not job.step.startswith("tools/")]
        presets = [preset for preset in catalog.select(globs) if preset.product.holds_llama]
        ours = sum(map(costs.cpu_s, steps))
        plain = sum(components_s(preset, catalog, costs) for preset in presets)
        print(
            f"{label}: {len(presets)} presets, {sum(step in costs.steps for step in steps)} of {len(steps)} "
            f"steps measured. CPU {ours:.0f} s against {plain:.0f} s, a ratio of {ours / plain:.3f}"
        )


if __name__ == "__main__":
    main()
