"""The start and the end of a run: the working directory's lock, the journal and the reports."""

import json
import shlex
import shutil
import sys
from contextlib import ExitStack
from typing import Any

from llamake.base import files, layout
from llamake.base.errors import LlamakeError
from llamake.cache.store import Store
from llamake.compiling import toolchain
from llamake.graph import summary
from llamake.graph.pipeline import Pipeline, or_exit

FORMAT = 1


def shell_prefix() -> str:
    """Defines `llamake` for a rule's command. Its braces are doubled, as commands are format strings."""
    function = f'llamake() {{ {shlex.join(toolchain.COMMAND)} "$@"; }}; '
    return function.replace("{", "{{").replace("}", "}}")


class Run:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._held = ExitStack()
        self._started = False

    @or_exit
    def start(self) -> None:
        """Snakemake's own lock outlives a kill; this one does not."""
        self._started = True
        try:
            self._held.enter_context(files.locked(layout.BUILD / ".running", wait=False))
        except BlockingIOError:
            raise LlamakeError(
                "another run is at work in this folder", "wait for it, or give this one its own --directory"
            ) from None
        Store(self._pipeline.config.cache).check_writable()
        for leftover in (layout.JOURNAL, *layout.BUILD.glob(f"{layout.SCRATCH_PREFIX}*")):
            shutil.rmtree(leftover, ignore_errors=True)
        for leftover in layout.OUTPUT.rglob(".*.part"):
            leftover.unlink()
        files.write_json(layout.RUN, self._pipeline.run)

    @or_exit
    def finish(self, *, succeeded: bool) -> None:
        from llamake.report import page

        if not succeeded:
            (layout.OUTPUT / "manifest.json").unlink(missing_ok=True)
        steps = [json.loads(path.read_bytes()) for path in layout.JOURNAL.rglob("*.json")]
        steps.sort(key=lambda step: step["start"])
        _write_report(steps, succeeded)
        skipped = self._pipeline.run["skipped"]
        print(summary.of(steps, skipped), file=sys.stderr)
        page.write(self._pipeline.selected, skipped)
        self._held.close()

    def note_idle(self, *, nothing_to_do: bool) -> None:
        """Snakemake calls no hook in a dry run or when all is up to date. No report may show earlier work."""
        if self._started or not self._pipeline.submitting:
            return
        for line in summary.of_skipped(self._pipeline.run["skipped"]):
            print(line, file=sys.stderr)
        if nothing_to_do:
            _write_report([], succeeded=True)


def _write_report(steps: list[dict[str, Any]], succeeded: bool) -> None:
    status = "succeeded" if succeeded else "failed"
    files.write_json(layout.RUN_REPORT, {"format": FORMAT, "status": status, "steps": steps})
