"""The manual says what the code does, and its quick commands run as they are written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

import write_reference
from llamake.base import files, layout

ROOT = layout.WORKFLOW


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_the_reference_and_the_schema_are_those_of_the_model():
    remedy = "run scripts/write_reference.py"
    assert write_reference.PAGE.read_text() == write_reference.page(), remedy
    assert write_reference.SCHEMA.read_text() == write_reference.schema(), remedy
    assert write_reference.CHANGES.read_text() == write_reference.changes_page(), remedy
    assert "| None |" not in write_reference.page()


def test_the_schema_takes_the_manuals_config_and_no_typo():
    validator = jsonschema.Draft202012Validator(json.loads(write_reference.SCHEMA.read_text()))
    texts = [(ROOT / "config" / name).read_text() for name in ("config.yaml", "release.yaml")]
    texts += [
        text for name in ("audit", "config", "tasks") for text in blocks(ROOT / f"docs/{name}.md", "yaml")
    ]
    for text in texts:
        validator.validate(yaml.safe_load(text))
    for wrong in ({"preset": "any"}, {"smoke": {"enable": False}}, {"helpers": "download"}, {"ui": [1]}):
        assert not validator.is_valid(wrong)


@pytest.mark.parametrize(("page", "expected"), [("README.md", "klxrk"), ("docs/fork.md", "patched with")])
def test_the_quick_commands(tmp_path, page, expected):
    checkout = tmp_path / "llamake"
    files.write(checkout / "run", '#!/bin/sh\nexec "$PYTHON" -m llamake run "$@"\n', executable=True)
    (checkout / ".venv").symlink_to(Path(sys.executable).parents[1])
    quick = [text for text in blocks(ROOT / page, "sh") if "# takes" not in text]
    command, env = ["bash", "-ec", "".join(quick)], os.environ | {"PYTHON": sys.executable}
    said = subprocess.run(
        command, cwd=checkout, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert said.returncode == 0 and expected in said.stdout, said.stdout
