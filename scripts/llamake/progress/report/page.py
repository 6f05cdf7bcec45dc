"""`report.html`: one self-contained page that shows a release."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from llamake.base import files, layout, words
from llamake.hardware.preset import Preset
from llamake.progress.report import charts, matrix
from llamake.progress.report.matrix import Cell
from llamake.release import manifest
from llamake.release.manifest import DEFAULT_NAME
from llamake.smoke import verdicts
from llamake.smoke.smoke_report import Summary

NAME = layout.PAGE.name


def write(
    presets: list[Preset], skipped: dict[str, str], smoked: Summary, source: str, name: str = DEFAULT_NAME
) -> None:
    """The page of the run that has just ended in the working directory."""
    run = json.loads(layout.RUN_REPORT.read_bytes())
    errors = {step["name"]: step["error"] for step in run["steps"] if step["error"]}
    by_name = {verdict["preset"]: verdict for verdict in smoked["presets"]}
    listed = {preset.name: preset for preset in presets}
    listed |= {name: Preset(*name.split("-", 3)) for name in skipped if name not in listed}  # type: ignore[arg-type]
    cells = [
        matrix.of_run(preset, by_name.get(name), skipped.get(name, ""), errors)
        for name, preset in listed.items()
    ]
    if index := files.read_json(layout.SOURCE_INDEX, None):
        facts = [
            *([f"tag {index['tag']}"] if index.get("tag") else []),
            *([] if index["commit"] == "unknown" else [f"commit {index['commit'][:12]}"]),
            *(f"{part['rev']} at {part['commit'][:9]}" for part in index.get("merges", [])),
            f"content {index['digest'][:12]}",
        ]
        source += f" ({', '.join(facts)})"
    _render(layout.PAGE, f"The run {run['status']}", run["status"], cells, smoked, run["steps"], source, name)


def write_for_tree(
    reports: Path, binaries: Mapping[Preset, Path], audited: bool, smoked: Summary, source: str
) -> None:
    """The page of `llamake smoke`, which has no jobs to show."""
    cells = [
        matrix.of_tree(preset, packed, verdict, audited=audited)
        for (preset, packed), verdict in zip(binaries.items(), smoked["presets"], strict=True)
    ]
    headline = (
        "No binary could be run"
        if smoked["status"] == verdicts.NOT_RUN
        else f"The smoke test {smoked['status']}"
    )
    # Only a tree with a manifest counts as audited.
    preset, packed = next(iter(binaries.items()))
    name = manifest.read(packed.parents[len(preset.file.parts) - 1]).name if audited else DEFAULT_NAME
    _render(reports / NAME, headline, smoked["status"], cells, smoked, [], source, name)


def _render(
    path: Path,
    headline: str,
    status: str,
    cells: list[Cell],
    smoked: Summary,
    steps: list[dict[str, Any]],
    source: str,
    product: str,
) -> None:
    groups: dict[str, list[Cell]] = defaultdict(list)
    reasons: dict[str, list[str]] = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: (cell.preset.arch, cell.preset.group)):
        groups[cell.preset.group].append(cell)
        if cell.state in ("not run", "not built"):
            reasons[cell.reason].append(cell.preset.name)
    failures = {step["name"]: step["error"] for step in steps if step["error"]}
    for verdict in [smoked["device"], *smoked["presets"]]:
        if verdict["status"] == verdicts.FAILED:
            name = f"smoke_binary/{verdict['preset']}" if "preset" in verdict else "smoke_device"
            failures.setdefault(name, f"{verdict['reason']}\n{verdict.get('detail', '')}")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": charts.number,
        "duration": charts.duration,
        "label": verdicts.label,
        "size": words.size,
    }
    shown = [cell.verdict for cell in cells if cell.verdict and cell.verdict["status"] == verdicts.PASSED]
    text = environment.get_template("page.html").render(
        fork="" if product == DEFAULT_NAME else product,
        headline=headline,
        status=status,
        source=source,
        is_toy=any(verdict.get("model", "").startswith("seed") for verdict in shown),
        cells=cells,
        states=Counter(cell.state for cell in cells),
        groups=groups,
        reasons=reasons,
        failures=failures,
        smoke=smoked,
        passed=shown,
        steps=steps,
        timeline=steps and charts.timeline(steps),
        savings=steps and charts.savings(steps),
        sizes=charts.sizes(groups),
        speeds=charts.speeds(shown),
        kernels=charts.kernels(smoked["device"]),
    )
    files.write(path, text.encode(errors="replace"))
