"""The few lines that end a run."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from llamake.base import files, layout, words
from llamake.catalog import served_hardware
from llamake.catalog.all_presets import Catalog
from llamake.hardware import products
from llamake.hardware.platforms import Platform
from llamake.hardware.preset import Preset
from llamake.progress import step_titles
from llamake.release import installer
from llamake.store.remote import Remote

MAX_LINES = 10
FORCED = (
    "note: a forced step still takes its result from the cache, unless an input has changed\n"
    "  to build from nothing, make the target `reproduce`, or give --config cache=NEW_FOLDER"
)

_ADDITIONS = {"tls": "HTTPS", "ui": "the chat page"}

Step = dict[str, Any]
Shown = Callable[[Path], str]
"""Spells a path of the working directory as it is reached from where the command was given."""


def of_skipped(skipped: Mapping[str, str]) -> list[str]:
    return [f"skipped   {count} presets: {why}" for why, count in Counter(skipped.values()).items()]


def of_work(steps: list[Step], skipped: Mapping[str, str], shown: Shown) -> list[str]:
    built = [step for step in steps if not step["cached"] and not step["error"]]
    restored = [step for step in steps if step["cached"]]
    saved_s = round(sum(step["saved_s"] for step in restored))
    lines = [
        f"built     {_kinds(built)}, in {words.duration(sum(step['cpu_s'] for step in built))} of CPU time",
        f"restored  {_kinds(restored)}" + (f", saving {words.duration(saved_s)}" if saved_s else ""),
    ]
    reruns = [step for step in built if step["changed"]]
    lines += [
        f"reran     {step_titles.of_step(step['name'])}{_counts(step)}; "
        f"changed: {words.some(step['changed'])}"
        for step in reruns[:MAX_LINES]
    ]
    lines += [f"note      {note}" for note in dict.fromkeys(note for step in steps for note in step["notes"])]
    return [*lines, *of_skipped(skipped), f"details   {shown(layout.RUN_REPORT)}, {shown(layout.PAGE)}"]


def of_remote(steps: list[Step], remote: Remote) -> list[str]:
    """`remote` is the one that uploaded."""

    def traffic(counts: Counter[str]) -> str:
        results, requests = (
            words.counted(counts["results"], "result"),
            words.counted(counts["requests"], "request"),
        )
        return f"{results}, {words.size(counts['bytes'])} in {requests}"

    fetched = [step for step in steps if step["cached"] and step.get("downloaded", {}).get("results")]
    total = sum((Counter(step.get("downloaded")) for step in steps), Counter[str]())
    lines = [f"            {_kinds(fetched)} from {remote.address}: {traffic(total)}"]
    return lines + ([f"uploaded  {traffic(remote.counts)}"] if remote.address.write else [])


def of_failures(failed: list[Step], logs: Mapping[str, str], shown: Shown) -> list[str]:
    """For each step: its cause, the compiler's first error, and its log."""
    lines = []
    for step in failed[:MAX_LINES]:
        cause, *rest = step["error"].splitlines()
        lines.append(f"failed    {step_titles.of_step(step['name'])}: {cause}")
        lines += [f"          {line.strip()}" for line in rest if "error:" in line][:1]
        lines.append(f"          log: {shown(Path(logs[step['name']]))}")
    if failed and any(step["name"].startswith("component/ggml-cpu") for step in failed):
        lines.append("          to go on without a preset, add !NAME to `presets`")
    return lines


def of_files(
    presets: list[Preset], catalog: Catalog, additions: list[str], shown: Shown, *, is_release: bool
) -> list[str]:
    """The packed programs of these presets: their sizes, the machines that they serve, and how to try one."""
    groups = defaultdict(list)
    for preset in (programs := [preset for preset in presets if preset.product.holds_llama]):
        groups[preset.group, preset.product].append(preset)
    lines = []
    for first, *others in groups.values():
        size = words.size(sum(preset.output.stat().st_size for preset in (first, *others)))
        made = (
            f"{1 + len(others)} files in {shown(first.output.parents[1])}" if others else shown(first.output)
        )
        lines += [
            f"made      {made}, {size}",
            f"            for {served_hardware.served([first, *others], catalog)}",
        ]
    if programs:
        lines.append(f"not for   {'; '.join(served_hardware.left_out(programs, catalog))}")
    lines += _of_lacks(programs, additions)
    if here := [
        preset
        for preset in programs
        if preset.platform == Platform.here() and preset.product == products.LLAMA
    ]:
        script = shlex.quote(shown(layout.OUTPUT / installer.SCRIPT.name))
        plainest = min(here, key=lambda preset: (catalog.backend(preset).needs_gpu, len(preset.features)))
        lines.append(
            f"try       sh {script} --prefix try && try/bin/llama version"
            if is_release
            else f"try       {shlex.quote(shown(layout.linked(plainest.name)))} version"
        )
    return lines


def _of_lacks(presets: list[Preset], additions: list[str]) -> list[str]:
    """Upstream's servers have HTTPS and a chat page, so a user would expect them."""
    lacking = {key: what for key, what in _ADDITIONS.items() if key not in additions}
    if not lacking or not any(preset.product.name in products.SERVERS for preset in presets):
        return []
    keys = " ".join(f"{key}=true" for key in lacking)
    pronoun = "both" if len(lacking) > 1 else "it"
    return [f"lacks     {' and '.join(lacking.values())}; --config {keys} adds {pronoun}"]


def of_packages(shown: Shown) -> list[str]:
    paths = [layout.PACKAGES / name for name in files.read_json(layout.PACKAGES_MADE, [])]
    size = words.size(sum(path.stat().st_size for path in paths))
    return [f"made      {words.counted(len(paths), 'package')} in {shown(layout.PACKAGES)}, {size}"]


def _kinds(steps: Iterable[Step]) -> str:
    return step_titles.counted(step["name"] for step in steps)


def _counts(step: Step) -> str:
    counts = ", ".join(f"{count} {what}" for what, count in step["counts"].items())
    return f" ({counts})" if counts else ""
