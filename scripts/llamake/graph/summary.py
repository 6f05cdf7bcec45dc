"""The few lines that end a run."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from llamake.base import layout

MAX_LINES = 10
MAX_CHANGES = 3


def of_skipped(skipped: Mapping[str, str]) -> list[str]:
    return [f"skipped   {count} presets: {why}" for why, count in Counter(skipped.values()).items()]


def of(steps: list[dict[str, Any]], skipped: Mapping[str, str]) -> str:
    failed = [step for step in steps if step["error"]]
    built = [step for step in steps if not step["cached"] and not step["error"]]
    restored = [step for step in steps if step["cached"]]
    lines = [
        f"built     {_kinds(built)}, in {_duration(sum(step['cpu_s'] for step in built))} of CPU time",
        f"restored  {_kinds(restored)}, saving {_duration(sum(step['saved_s'] for step in steps))}",
    ]
    reruns = [step for step in built if step["changed"]]
    lines += [
        f"reran     {step['name']}{_counts(step)}; changed: {_changes(step)}" for step in reruns[:MAX_LINES]
    ]
    lines += of_skipped(skipped)
    lines.append(f"details   {layout.RUN_REPORT}, {layout.PAGE}")
    lines += [f"failed    {step['name']}: {step['error'].splitlines()[0]}" for step in failed[:MAX_LINES]]
    return "\n".join(lines)


def _kinds(steps: Iterable[dict[str, Any]]) -> str:
    kinds = Counter(step["name"].partition("/")[0] for step in steps)
    return ", ".join(f"{count} {kind}" for kind, count in kinds.items()) or "nothing"


def _counts(step: dict[str, Any]) -> str:
    counts = ", ".join(f"{count} {what}" for what, count in step["counts"].items())
    return f" ({counts})" if counts else ""


def _changes(step: dict[str, Any]) -> str:
    rest = len(step["changed"]) - MAX_CHANGES
    return ", ".join(step["changed"][:MAX_CHANGES]) + (f" and {rest} more" if rest > 0 else "")


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
