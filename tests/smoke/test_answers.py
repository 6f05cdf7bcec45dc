"""The smoke test of a program that answers through llama.cpp's log thread."""

import pytest
import zstandard

from llamake.base import files

SCRIPT = """#!/bin/sh
echo 'node #  3 (   MUL_MAT): Qcur-0 (  70K) [  CPU         ]' >&2
while [ "$1" != --prompt-cache ]; do shift || exit; done
printf '%s\\000\\000\\000' {tokens} >"$2"
"""


@pytest.mark.parametrize(("tokens", "status"), [("f r p s x w h g", "passed"), ("f r p s w h g", "failed")])
def test_the_saved_tokens_decide_when_the_printed_answer_is_lost(workdir, monkeypatch, tokens, status):
    packed = zstandard.compress(SCRIPT.format(tokens=tokens).encode())
    monkeypatch.setattr(workdir, "pack", lambda name, _: files.write(workdir.catalog[name].output, packed))
    verdict = workdir.smoke(f"{workdir.cpu}+llama-completion")
    assert verdict["status"] == status and ("wrong answer" in verdict["reason"]) == (status == "failed")
