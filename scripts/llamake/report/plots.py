"""What the page plots: the jobs, the store's savings, sizes and speeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from llamake.report import charts
from llamake.report.charts import Chart, Mark, duration, number
from llamake.report.matrix import Cell
from llamake.smoke import verdicts
from llamake.smoke.verdicts import Verdict

Step = Mapping[str, Any]


def _kind(step: Step) -> str:
    return str(step["name"]).partition("/")[0]


def timeline(steps: Sequence[Step]) -> Chart:
    origin = min(step["start"] for step in steps)
    unit, length = charts.time_unit(max(step["end"] for step in steps) - origin)

    def mark(step: Step) -> Mark:
        start, end = ((step[edge] - origin) / length for edge in ("start", "end"))
        how = (
            "from the store"
            if step["cached"]
            else f"{duration(step['cpu_s'])} of CPU, {step['max_rss_mb']} MB"
        )
        note = f"{step['name']}: {duration(step['end'] - step['start'])}, {how}"
        return Mark("failed" if step["error"] else _kind(step), start, end, note, faint=step["cached"])

    return Chart("Jobs", unit, [("", lane) for lane in charts.lanes(map(mark, steps))])


def savings(steps: Sequence[Step]) -> Chart:
    totals: dict[str, dict[str, float]] = defaultdict(lambda: {"spent": 0.0, "saved": 0.0})
    for step in steps:
        totals[_kind(step)]["spent"] += step["cpu_s"]
        totals[_kind(step)]["saved"] += step["saved_s"]
    unit, length = charts.time_unit(max(sum(times.values()) for times in totals.values()))
    ranked = sorted(totals.items(), key=lambda row: -sum(row[1].values()))
    rows = {kind: {name: seconds / length for name, seconds in times.items()} for kind, times in ranked}
    figures = [" + ".join(map(duration, filter(None, times.values()))) for _, times in ranked]
    return replace(charts.bars("CPU time, spent and saved by the store", unit, rows), figures=figures)


def sizes(groups: Mapping[str, Sequence[Cell]]) -> Chart:
    rows, figures = [], []
    for group, cells in groups.items():
        megabytes = {
            cell.preset.name: cell.size / 1e6 for cell in cells if cell.size and not cell.preset.is_probe
        }
        if megabytes:
            dots = [
                Mark("packed", None, size, f"{name}: {number(size)} MB") for name, size in megabytes.items()
            ]
            rows.append((group, dots))
            figures.append(" to ".join(dict.fromkeys(number(end(megabytes.values())) for end in (min, max))))
    return Chart("Packed size of each binary", "MB", rows, figures)


def speeds(found: Sequence[Verdict]) -> dict[str, list[Chart]]:
    """For each device, a chart of the prompt and one of generation. Devices share no axis."""
    by_device = defaultdict(list)
    for verdict in found:
        if any("prompt_tps" in figures for figures in verdict.get("quantisations", {}).values()):
            by_device[verdicts.label(verdict)].append(verdict)

    def dots(verdict: Verdict, path: str) -> list[Mark]:
        rates = {kind: figures[f"{path}_tps"] for kind, figures in verdict["quantisations"].items()}
        return [Mark(kind, None, rate, f"{kind}: {number(rate)} tokens/s") for kind, rate in rates.items()]

    return {
        device: [
            Chart(path.title(), "tokens/s", [(verdict["preset"], dots(verdict, path)) for verdict in timed])
            for path in ("prompt", "generation")
        ]
        for device, timed in by_device.items()
    }


def kernels(device: Verdict) -> list[Chart]:
    """Level 1's rates, a chart for each unit."""
    by_unit: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for row in device.get("kernels", []):
        by_unit[row["unit"]][row["kernel"]] = {"median": row["value"]}
    return [charts.bars("Kernels", unit, rows) for unit, rows in by_unit.items()]
