"""The pytest plugin that server_tests.py loads into upstream's tests.

It leaves some tests out, puts local files in the place of downloads, and records each test's outcome.
It changes no assertion.
"""

import importlib
import json
import os
import re
import socket
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
import requests
from server_models import BERT, GEMMA, LLAMA, PROJECTOR

MODELS = Path("tmp")
"""The folder, within upstream's tests, in which they look for files before they download them."""
OUTCOMES = Path("outcomes.json")
LEFT_OUT = {
    "proxies": r"test_proxy\.py",
    "security": r"test_security\.py|private_address",
    "the router": r"test_router\.py|test_stream\.py|::\w+_router\b",
    "tools and MCP servers": r"test_tools_builtin\.py|test_mcp_servers\.py",
    "other hosts": r"test_vision_api\.py.*(IMG_URL_|https:|test_vision_chat_completion_token_count)",
}
"""For each reason to leave tests out, a pattern of their names."""
LOCAL_MODELS = {"stories": LLAMA, "tinygemma3": GEMMA, "bert-bge": BERT, "jina-reranker": BERT}
"""The file that stands for each repository whose name has this word."""
LOCAL_IMAGES = {
    "11_truck.png": "../../mtmd/test-1.jpeg",
    "91_cat.png": "../../mtmd/tests/test-1-positive.png",
}

outcomes: dict[str, str] = {}


def local_model(repository: str) -> str:
    for word, file in LOCAL_MODELS.items():
        if word in repository:
            return str(MODELS / file)
    pytest.skip(f"no local model stands for {repository}")


def pytest_sessionstart() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("these tests may run only in a network namespace that has nothing but loopback")
    upstream = importlib.import_module("utils")
    start, get = upstream.ServerProcess.start, requests.get

    def start_with_local_models(server: Any, *args: Any, **options: Any) -> None:
        draft = server.model_draft_hf_repo
        model = server.model_file or local_model(server.model_hf_repo)
        has_projector = model.endswith(GEMMA) and not server.no_mmproj
        with (
            mock.patch.multiple(
                server,
                model_file=model,
                model_draft=local_model(draft) if draft else server.model_draft,
                model_hf_repo=None,
                model_hf_file=None,
                model_draft_hf_repo=None,
            ),
            mock.patch.dict(
                os.environ, {"LLAMA_ARG_MMPROJ": str(MODELS / PROJECTOR)} if has_projector else {}
            ),
        ):
            start(server, *args, **options)

    def get_with_local_images(url: str, **options: Any) -> requests.Response:
        if image := LOCAL_IMAGES.get(url.rpartition("/")[2]):
            return mock.Mock(requests.Response, content=Path(image).read_bytes())
        return get(url, **options)

    upstream.ServerPreset.load_all = lambda: None
    upstream.ServerProcess.start = start_with_local_models
    mock.patch("requests.get", get_with_local_images).start()


def reason_to_leave_out(test: pytest.Item) -> str | None:
    if test.get_closest_marker("slow"):
        return "large models"
    return next((reason for reason, names in LEFT_OUT.items() if re.search(names, test.nodeid)), None)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    outcomes.update(
        {test.nodeid: f"left out ({why})" for test in items if (why := reason_to_leave_out(test))}
    )
    items[:] = [test for test in items if test.nodeid not in outcomes]


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """A test has a report for its set-up, its call and its teardown. The first that is no pass decides."""
    if outcomes.get(report.nodeid, "passed") == "passed":
        outcomes[report.nodeid] = report.outcome
        if report.failed:
            lines = re.findall(r"^unit/(\S+:\d+):", report.longreprtext, re.MULTILINE)
            outcomes[report.nodeid] = f"failed at {lines[-1] if lines else report.when}"


def pytest_sessionfinish() -> None:
    OUTCOMES.write_text(json.dumps(outcomes))
