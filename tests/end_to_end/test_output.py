"""What a run says before, during and after its work; and Snakemake's own habits."""

import os
import re
import shutil
import subprocess
import threading
import time
import zipfile

import pytest

from llamake import cli, config
from llamake.base import files, layout, process, trees
from llamake.base.digests import Digests
from llamake.base.errors import LlamakeError
from llamake.progress import step_titles
from llamake.progress.announcement import Announcement
from llamake.scheduling import deciding, estimates
from llamake.scheduling.facts import Planned
from llamake.scheduling.pipeline import Pipeline
from llamake.store.local import DOWNLOADS
from llamake.tools.toolbox import Tools
from llamake.workdir import leftovers
from workspace import AVX2, BASELINE, CORE, STANDIN

TARGETS = (
    "all",
    "release",
    "packages",
    "build",
    "audit",
    "smoke",
    "presets",
    "shaders",
    "artefacts",
    "fetch",
    "reproduce",
)


def test_help_fits_a_screen_and_needs_nothing_installed(tmp_path, capsys):
    for name in ("run", "scripts/llamake/commands/run.txt"):
        files.write(tmp_path / name, (layout.WORKFLOW / name).read_bytes(), executable=True)
    said = subprocess.check_output([tmp_path / "run", "all", "--help"], text=True)
    assert not (tmp_path / ".venv").exists()
    assert len(said.splitlines()) <= 24 and max(map(len, said.splitlines())) <= 80
    assert all(re.search(rf"\b{name}\b", said) for name in TARGETS)
    assert cli.main(["run", "-h"]) == 0 and capsys.readouterr().out == said
    assert "--keep-going" in subprocess.check_output([*process.LLAMAKE, "run", "--snakemake-help"], text=True)
    assert re.fullmatch(
        r"llamake \d+\.\d+\.\d+\n", subprocess.check_output([*process.LLAMAKE, "--version"], text=True)
    )


def on_a_terminal(work, *words):
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        work.command(*words), cwd=work.folder, env=os.environ | {"TERM": "xterm"}, **streams
    ):
        os.close(theirs)
        said = b""
        with pytest.raises(OSError, match="Input/output"):
            while True:
                said += os.read(ours, 1 << 16)
    os.close(ours)
    return said.decode()


def test_a_run_from_its_first_line_to_a_clean_folder(work):
    lines = work.run("all", cmake_args="-DGREETINGS=1").splitlines()
    assert lines[:2] == [f"making    {BASELINE}", f"from      {work.source}"]
    assert re.match(r"estimate  \d+ (s|min) on \d cores?, 0 MB to download, \d+ MB of disk", lines[2])
    told = [found[1] for line in lines if (found := re.match(r" *\d+%  (?:built|restored) +(.+),", line))]
    assert sorted(told) == sorted(map(step_titles.of_step, work.steps)) and len(lines) < len(told) + 17
    assert "warning: cmake_args sets GREETINGS, but no CMake file reads it" in lines
    made, serves, left_out, lacks, command = lines[-5:]
    assert made.startswith(f"made      {work.packed().relative_to(work.folder)}, ") and made.endswith("kB")
    assert "x86_64 Linux with any CPU" in serves and "x86_64-windows" in left_out
    assert lacks == "lacks     HTTPS and the chat page; --config tls=true ui=true adds both"
    assert command == "try       sh output/install.sh --prefix try && try/bin/llama version"

    page = (work.folder / layout.PAGE).read_text()
    assert str(work.source) in page and "x86_64/linux/cpu/kkkkk/llama-app.zst" in page
    assert ">core</text>" in page and ">ggml-cpu</text>" in page and ">component<" not in page

    work.run("--report", "snakemake.zip", cmake_args="-DGREETINGS=1")
    with zipfile.ZipFile(work.folder / "snakemake.zip") as report:
        held = [name.rpartition("/")[2] for name in report.namelist() if "/data/" in name]
    assert {"manifest.json", "smoke.json", "report.html"} <= set(held)

    work.edit("src/model.c", "return", "return /* edited */")
    plan = work.run("all", "-n", cmake_args="-DGREETINGS=1").splitlines()
    assert plan[2:5] == [
        "changed   src/model.c",
        "compile   core-x86_64-linux-musl",
        "restore   ggml-cpu-x86_64-linux-musl-kkkkk",
    ]
    drawn = on_a_terminal(work, BASELINE, "-R", "component")
    assert (
        re.search(r"\d+%, about \d+ \w+ left; \d+ of \d+ steps", drawn) and step_titles.of_step(CORE) in drawn
    )
    assert "%  built" not in drawn and "--config cache=NEW_FOLDER" in drawn

    assert "`llamake clean` removes the rest" in work.run("--delete-all-output")
    for name in ("output/mine.txt", "build/source/src/model.c"):
        files.write(work.folder / name, "mine")
    assert cli.main(["clean", str(work.folder)]) == 0
    left = {name for name in trees.index(work.folder) if not name.startswith((".", "build/.running"))}
    assert left == {"config.json", "snakemake.zip", "output/mine.txt", "build/source/src/model.c"}
    assert {path.name for path in (work.folder / "build").iterdir()} == {".running", "source"}
    assert (work.folder / "build/source/src/model.c").read_text() == "mine"
    assert cli.main(["clean", str(work.source)]) == 1


def test_a_failure_comes_once_and_last_and_the_other_presets_can_be_released(work):
    work.edit("ggml/src/ggml-cpu/dot.c", "#ifdef __AVX2__\n", "#ifdef __AVX2__\n#error no AVX2 here\n")
    log, both = "logs/component/ggml-cpu-x86_64-linux-musl-ylkkk.log", f"{BASELINE},{AVX2}"
    said = work.fail("release", "--keep-going", presets=both)
    assert said.count("error: compiling") == 1 and "Error in rule" not in said
    assert "error: no AVX2 here" in said and said.endswith(f"  log: {log}\n")
    summary = work.fail("release", "--keep-going", presets=both, plain=True).partition("\nfailed    ")[2]
    assert "error: no AVX2 here" in summary and log in summary
    work.run("release", "--config", f"presets={both},!*-ylkkk")
    assert AVX2 not in (work.folder / "output/manifest.json").read_text()


def test_too_little_disk_stops_a_run_before_it_starts(tmp_path, monkeypatch, catalog):
    monkeypatch.chdir(tmp_path)
    given = config.resolve({"source": STANDIN, "cache": tmp_path / "cache", "presets": BASELINE})
    pipeline = Pipeline(deciding.decide(given, catalog, Digests()))
    announcement = Announcement(pipeline, given, [Planned("tools/zig", "log", [], ["stamp"])], set(), set())
    announcement.check_disk()
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**8))
    with pytest.raises(LlamakeError, match=r"needs about 413 MB on the disk of .* has 100 MB free"):
        announcement.check_disk()


def test_a_run_waits_for_the_jobs_of_a_killed_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with leftovers.at_work(), leftovers.at_work():
        (waiting := threading.Thread(target=leftovers.clear)).start()
        while "waiting for the jobs" not in capsys.readouterr().err:
            assert waiting.is_alive()
            time.sleep(0.01)
        assert waiting.is_alive()
    waiting.join()


def test_the_target_rules_include_those_of_the_manual(work):
    listed = subprocess.check_output(work.command("--list-target-rules"), cwd=work.folder, text=True)
    assert {*TARGETS, BASELINE} <= {line.split()[0] for line in listed.splitlines() if line.strip()}


def test_what_fetch_has_kept_is_not_counted_as_a_download(tmp_path, monkeypatch, catalog):
    monkeypatch.chdir(tmp_path)
    given = config.resolve({"cache": tmp_path / "cache", "presets": BASELINE})
    pipeline = Pipeline(deciding.decide(given, catalog, Digests()))

    def downloads_mb():
        return [estimates.of(step, pipeline, given).download_mb for step in ("source", "tools/zig", "fetch")]

    source_mb, zig_mb, fetch_mb = downloads_mb()
    assert source_mb and 0 < zig_mb < fetch_mb
    files.write(given.cache / DOWNLOADS / given.source.sha256, "")
    files.write(given.cache / DOWNLOADS / Tools(given.cache).folder_names(["zig"]).pop() / "zig.whl", "")
    assert downloads_mb() == [0, 0, fetch_mb - zig_mb]
