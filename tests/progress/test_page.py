"""The page, from invented results: in headless Chromium, with the full matrix and with a failed run."""

import html
import itertools
import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamake.base import files, layout
from llamake.progress.report import charts, page
from llamake.progress.report.charts import Chart, Mark
from llamake.smoke import smoke_report, verdicts
from machinery import draw_page

HOSTILE = """</title></pre></svg>"'><img src=x onerror=alert(1)><script>alert(1)</script> {{ 7*7 }} &amp;"""
# Runs in a page that frames the report, which allows no script of its own.
INSPECTOR = """<iframe src="report.html" width="%d" height="800" onload="
const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
const within = (inner, outer) => inner.left >= outer.left - 1 && inner.right <= outer.right + 1;
document.title = JSON.stringify({
  cells: Object.fromEntries(all('.group .cell').map(cell => [cell.id, cell.classList[1]])),
  text: page.body.innerText,
  foreign: all('script, img, link, iframe, [src], [href]').length,
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  clipped: all('svg > *').filter(part => !within(part.getBoundingClientRect(),
    part.parentNode.getBoundingClientRect())).map(part => part.textContent),
  jobs: all('#jobs figure:first-of-type rect').length,
  colours: new Set(all('.group .cell').map(cell => getComputedStyle(cell).backgroundColor)).size,
})"></iframe>"""


def invent_verdict(preset, chance, device):
    if preset.group not in ("x86_64-linux-cpu", "x86_64-linux-vulkan", "aarch64-linux-cpu"):
        return verdicts.new("not run", f"it needs another machine, for {preset.os}")
    figures = {"tolerance": 0.25, "prompt_error": 0.05, "generation_error": 0.06}
    kinds = {kind: dict(figures) for kind in ("F16", "Q8_0", "Q4_0", "Q4_K_M")}
    for timed in kinds.values() if preset.arch == "x86_64" else ():
        timed |= {"prompt_tps": chance.uniform(900, 40_000), "generation_tps": chance.uniform(100, 9000)}
    software = preset.group != "x86_64-linux-cpu"
    return verdicts.new("passed", device=device, software=software, quantisations=kinds)


def invent_run(presets, errors=(), device="Example device"):
    """A working directory after a run on eight cores. Returns its skipped presets and its steps."""
    chance, cores, steps = random.Random(0), [1e9] * 8, []
    skipped = {preset.name: "Metal builds need macOS" for preset in presets if preset.backend == "metal"}
    built = [preset for preset in presets if preset.name not in skipped]
    for kind, preset in itertools.product(
        ("component", "link", "audit_binary", "pack", "smoke_binary"), built
    ):
        name, cached = f"{kind}/{preset.name}", chance.random() < 0.3
        cost = chance.uniform(20, 90) if kind == "component" else chance.uniform(1, 9)
        start, spent = cores.pop(cores.index(min(cores))), 0.3 if cached else cost
        cores.append(start + spent)
        times = {"start": start, "end": start + spent, "cpu_s": spent, "saved_s": cost * cached}
        steps.append(
            {"name": name, "cached": cached, "max_rss_mb": 90, "error": dict(errors).get(name, "")} | times
        )
    for preset in built:
        files.write(preset.output, b"")
        os.truncate(preset.output, int(chance.uniform(6e6, 7e6) * len(preset.backend) / 3))
        files.write_json(layout.audit_verdict(preset.name), {})
        verdict = invent_verdict(preset, chance, device) | {"preset": preset.name}
        files.write_json(layout.smoke_verdict(preset.name), verdict)
    kernels = [
        {"kernel": "Gemm", "value": 31.5, "unit": "GFLOP/s"},
        {"kernel": "Copy", "value": 9, "unit": "GB/s"},
    ]
    level_1 = verdicts.new(
        "passed", device=device, driver=device, software=True, launches=20, kernels=kernels
    )
    files.write_json(layout.DEVICE_VERDICT, level_1)
    files.write_json(layout.RUN_REPORT, {"status": "failed" if errors else "succeeded", "steps": steps})
    return skipped, steps


@pytest.fixture(autouse=True)
def workdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def browse(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")

    def browse(width):
        files.write(frame := layout.REPORTS.absolute() / "frame.html", INSPECTOR % width)
        options = ["--headless", "--disable-gpu", "--allow-file-access-from-files"]
        # Chromium does not start its sandbox as root.
        options += ["--no-sandbox"] * (os.geteuid() == 0)
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        command = [
            chromium,
            *options,
            *offline,
            f"--user-data-dir={tmp_path}/profile",
            "--dump-dom",
            frame.as_uri(),
        ]
        dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=180).stdout
        return json.loads(html.unescape(re.search("<title>(.*?)</title>", dom, re.DOTALL)[1]))

    return browse


def text():
    return (layout.REPORTS / page.NAME).read_text()


def test_the_full_matrix(catalog, browse):
    presets = list(catalog.presets.values())
    skipped, steps = invent_run(presets)
    draw_page([preset for preset in presets if preset.name not in skipped], skipped)
    seen = browse(1200)
    states = {"passed": 33, "passed-in-software": 48, "not-run": 218, "not-built": 6, "probe": 8}
    assert Counter(seen["cells"].values()) == states
    assert (seen["jobs"], seen["foreign"], seen["overflow"], seen["clipped"]) == (len(steps), 0, 0, [])
    assert seen["colours"] >= 4
    for words in (
        "The run succeeded",
        "Metal builds need macOS",
        "Example device [software]",
        "saved by the store",
    ):
        assert words in seen["text"]


def test_a_failed_run_with_hostile_text_on_a_narrow_screen(catalog, browse):
    presets = catalog.select(["x86_64-linux-*-ylkkk", "x86_64-linux-cpu-kkkkk"])
    errors = {"audit_binary/x86_64-linux-cpu-kkkkk": f"error: vzeroupper in {HOSTILE}\n  {'long/path' * 40}"}
    invent_run(presets, errors, HOSTILE)
    draw_page(presets, {"aarch64-macos-metal-m1": HOSTILE})
    seen = browse(400)
    assert seen["cells"]["x86_64-linux-cpu-kkkkk"] == "failed"
    assert seen["cells"]["x86_64-linux-cpu-ylkkk"] == "passed"
    assert (seen["foreign"], seen["overflow"]) == (0, 0)
    assert seen["text"].startswith("llamakeThe run failed")
    for words in (f"vzeroupper in {HOSTILE}", f"not built: {HOSTILE}", f"Driver: {HOSTILE}"):
        assert words in seen["text"]


def test_a_run_that_failed_before_anything_was_built(catalog):
    files.write_json(layout.RUN_REPORT, {"status": "failed", "steps": []})
    draw_page(catalog.select(["x86_64-linux-vulkan-*"]), {})
    assert "34 not built" in text()
    assert "No step recorded an error" in text()
    assert not layout.SMOKE_REPORT.exists()


def test_sizes_have_fitting_units(catalog):
    presets = catalog.select(["x86_64-linux-cpu-kkkkk", "x86_64-linux-cpu-ylkkk"])
    invent_run(presets)
    for preset, size in zip(presets, (5440, 12_300_000), strict=True):
        os.truncate(preset.output, size)
        layout.smoke_verdict(preset.name).touch()
    draw_page(presets, {})
    assert "<td>5 kB<" in text() and "<td>12.3 MB<" in text()


def test_slowdowns_are_shown_while_their_verdicts_stand(catalog):
    presets = catalog.select(["x86_64-linux-cpu-ylkkk"])
    invent_run(presets)
    device, found = smoke_report.gather(presets, {})
    faster = smoke_report.Measured.model_validate(found[0] | {"quantisations": {"F16": {"prompt_tps": 1e6}}})
    files.write_json(layout.SMOKE_REPORT, smoke_report.summarise(device, found, [faster], 0.25))
    draw_page(presets, {})
    assert "Slower by more than 25%" in text()
    layout.smoke_verdict(presets[0].name).unlink()
    draw_page(presets, {})
    assert "Slower" not in text()
    assert "the run did not come to its smoke test" in text()


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 20)), max_size=30))
def test_jobs_take_as_many_lanes_as_ran_at_once(spans):
    marks = [Mark("", start, start + length, "") for start, length in spans]
    lanes = charts.lanes(marks)
    assert Counter(itertools.chain(*lanes)) == Counter(marks)
    assert all(one.end <= later.start for lane in lanes for one, later in itertools.pairwise(lane))
    assert len(lanes) == max(sum(mark.start <= time < mark.end for mark in marks) for time in range(51))


@given(st.floats(1e-6, 1e9))
def test_an_axis_covers_its_values_with_few_ticks(value):
    ticks = Chart("", "", [("", [Mark("", None, value, "")])]).ticks
    assert ticks[-1] >= value * (1 - 1e-9)
    assert 3 <= len(ticks) <= 7
