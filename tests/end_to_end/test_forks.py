"""The manual's ways to follow upstream and to add sources, as they are written, on the stand-in."""

import json
import re
import subprocess

import yaml

from downloads.git_server import serving
from downloads.upstream import Upstream
from llamake.base import files, layout
from llamake.release import manifest
from manual import blocks, follow
from workspace import BASELINE, Workspace


def test_a_nightly_release_of_the_newest_tag_and_two_pull_requests(work, tmp_path, monkeypatch):
    upstream = Upstream(tmp_path / "server/ggml-org/llama.cpp")
    model, main = ((upstream.folder / name).read_text() for name in ("src/model.c", "app/main.c"))
    upstream.pull_request(123, {"src/model.c": model.replace("tiny", "of 123")})
    upstream.pull_request(456, {"app/main.c": main.replace("greeting=", "greeting=of 456")})
    upstream.commit("Release", tag="b9999")
    # The stand-in cannot run a model, so it would fail the smoke test. One CPU variant is enough.
    config = {"cache": str(work.cache), "smoke": {"enabled": False}, "presets": BASELINE}
    files.write_json(tmp_path / "stand-in.json", config)
    options = ("--configfile", tmp_path / "stand-in.json")
    *earlier, first, nightly = blocks("docs/ship.md", "sh")
    (make_key,) = re.findall(r"^ssh-keygen .*\n", "".join(earlier), re.MULTILINE)

    with serving(tmp_path / "server") as address:
        # git asks the test's own server wherever the page names GitHub.
        redirect = {"COUNT": "1", "KEY_0": f"url.{address}/.insteadOf", "VALUE_0": "https://github.com/"}
        for name, value in redirect.items():
            monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
        assert "merged with refs/pull/123/head" in follow([make_key, first], tmp_path, *options)
        newest = upstream.commit("Speed things up", {"README": "faster"}, tag="b10000")
        moved, unmoved = (follow([nightly], tmp_path, *options) for _ in range(2))

    assert "at b*: b9999 (" in moved and f"  + {newest[:9]} Speed things up\n" in moved
    assert "pinned    b* at b10000, " in unmoved and "Nothing to be done" in unmoved
    built = Workspace(tmp_path / "llamake", upstream.folder, work.cache)
    says, site = built.says(), built.folder / "nightly-site"
    assert (says["model"], says["greeting"]) == ("of 123", "of 456")
    suffix = says["commit"].removeprefix(newest[:9])
    assert suffix.startswith("-merged-") and (site / "latest").read_text().strip() == f"b10000{suffix}"
    assert len(list(site.glob("b*"))) == 2
    assert manifest.read(site / f"b10000{suffix}").name == "acme-llama"
    assert "<small>acme-llama</small>" in (built.folder / layout.PAGE).read_text()


def test_a_fork_adds_sources_and_a_program_without_a_patch(work, tmp_path):
    acme, (config,) = tmp_path / "acme", blocks("docs/ship.md", "yaml")
    config = yaml.safe_load(config.replace("/opt/acme", str(acme)))
    work.edit("CMakeLists.txt", "project(standin", "project(llama.cpp")
    files.write(acme / "additions.cmake", *blocks("docs/ship.md", "cmake"))
    files.write(
        acme / "feature.c", '#include "word.h"\nconst char *feature(void) { return WORD " " __FILE__; }\n'
    )
    files.write(
        acme / "tool.c",
        '#include <stdio.h>\n#include "llama.h"\nconst char *feature(void);\n'
        # The audit asks for a stack protector, which only a function with an array gets.
        'int main(void) { char text[99]; sprintf(text, "%s %s", model_name(), feature()); puts(text); }\n',
    )
    for word in ("first", "second"):
        files.write(acme / "word.h", f"#define WORD {json.dumps(word)}\n")
        assert "no CMake file reads it" not in work.run("all", **config)
        (program,) = (work.folder / layout.BUILD / "linked").glob("*acme-tool*/binary")
        assert subprocess.check_output(program, text=True) == f"tiny {word} acme/feature.c\n"
