"""The chat page, built with npm by llama.cpp's own script."""

import logging
import re
from pathlib import Path

from llamake.base import archives, files, layout, process, trees
from llamake.base.errors import LlamakeError
from llamake.extras import npm
from llamake.tooling.tools import Tools

log = logging.getLogger(__name__)

PRELOAD = layout.WORKFLOW / "scripts" / "ui" / "preload.cjs"
PAGE = "dist"
NOTICES = "NOTICES.txt"

_SCRIPT = "scripts/ui-assets.cmake"
_APP = "ui/apps/chat"
_STAGED_APP = "ui-src/apps/chat"
_RUNNING = "-- UI: running"
_FAILED = re.compile("-- UI: npm .*failed")


def sources(index: trees.Index) -> trees.Index:
    """Those of llama.cpp's files that decide the page."""
    if missing := [name for name in (_SCRIPT, f"{_APP}/package.json") if name not in index]:
        raise LlamakeError(
            f"`ui` is on, but the source has no {missing[0]}",
            f"use a llama.cpp that has its chat page in {_APP}, or set `ui: false`",
        )
    return {name: content for name, content in index.items() if name == _SCRIPT or name.startswith("ui/")}


def build(source: Path, number: str, version: str, tools: Tools, scratch: Path, archive: Path) -> None:
    """Write a tar file of the page and of its packages' licences.

    `number` is llama.cpp's build number. `version` is a hash that differs whenever the page may: a browser
    keeps its copy of the page until that changes.
    """
    app, node = source / _APP, tools.path("node")
    definitions = {
        "LLAMA_SOURCE_DIR": source,
        "UI_SOURCE_DIR": app,
        "UI_BINARY_DIR": scratch,
        "NPM_EXECUTABLE": npm.beside(node),
        "LLAMA_BUILD_NUMBER": number,
        "HF_VERSION": f"b{number}",
        "HF_ENABLED": "OFF",
        "BUILD_UI": "ON",
        "LLAMA_UI_GZIP": "ON",
    }
    preloaded = {
        "LLAMAKE_PAGE_VERSION": str(int(version[:12], 16)),
        "LLAMAKE_PAGE_ROOT": str(scratch.resolve()),
    }
    # Tailwind obeys each .gitignore up to the nearest repository, so one of the user's could drop styles.
    (scratch / ".git").mkdir()
    words = [f"-D{name}={value}" for name, value in definitions.items()]
    env = npm.environment(node, PRELOAD, scratch / "npm") | preloaded
    output = _run_script([tools.path("cmake"), *words, "-P", source / _SCRIPT], env, scratch)
    # The script prefers a page that the source brings.
    page = app / PAGE if (app / PAGE / "index.html").is_file() else scratch / PAGE
    if not (page / "index.html").is_file():
        raise _not_built(output)
    members = {f"{PAGE}/{name}": path for name, path in trees.walk(page)}
    if (scratch / _STAGED_APP).is_dir():
        files.write(scratch / NOTICES, npm.notices(scratch / _STAGED_APP))
        members[NOTICES] = scratch / NOTICES
    archives.pack(members, archive)


def _run_script(command: list[str | Path], env: dict[str, str], folder: Path) -> list[str]:
    """The script goes on when npm fails, and either succeeds or stumbles over what npm left."""
    output: list[str] = []

    def watch(line: str) -> None:
        output.append(line.rstrip())
        log.log(logging.INFO if line.startswith(_RUNNING) else logging.DEBUG, "%s", line.strip("- \n"))

    try:
        process.run(command, "building the chat page", cwd=folder, env=env, watch=watch)
    except LlamakeError:
        if not any(map(_FAILED.match, output)):
            raise
    if any(map(_FAILED.match, output)):
        raise _not_built(output)
    return output


def _not_built(output: list[str]) -> LlamakeError:
    """In npm's own words. Its cause comes first and that of a build last, so the middle is what is cut."""
    said = re.split("CMake (?:Warning|Error)", "\n".join(output))[0].rpartition(_RUNNING)[2]
    lines = [line[: process.SHOWN_COLUMNS] for line in said.splitlines()[1:] if line.strip()]
    half = process.SHOWN_LINES // 2
    if len(lines) > process.SHOWN_LINES:
        lines[half:-half] = ["..."]
    remedy = "\n".join([*lines, "correct that, or set `ui: false`"])
    return LlamakeError("npm did not build the chat page", remedy)
