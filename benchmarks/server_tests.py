"""Runs upstream's tests against two builds of llama-server, and fails if a test passes with plain alone.

The tests run on a copy, in a network namespace that has only loopback. That takes root, and the packages of
envs/requirements-ci.txt. The models have random weights, so a test that expects the original model's words
or token counts fails with both builds. A test is skipped if no model of its kind, such as speech, is
generated.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pytest
import server_models
from server_plugin import MODELS, OUTCOMES

TESTS = Path("tools/server/tests")
ISOLATED = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
"""The start of a command that runs in a new network namespace."""
Outcomes = dict[str, str]
"""By a test's name: "passed", "skipped", "failed at FILE:LINE" or "left out (REASON)"."""


def copy_tests(source: Path, scratch: Path) -> Path:
    """Returns the folder of the copy, which has the generated models."""
    tests = scratch / TESTS
    shutil.copytree(source / TESTS, tests)
    # The tests read chat templates and media from these folders.
    for folder in ("models", "tools/mtmd"):
        (scratch / folder).symlink_to(source.absolute() / folder)
    (tests / MODELS).mkdir(exist_ok=True)
    text = "".join(path.read_text() for path in sorted(tests.glob("unit/*.py")))
    server_models.write_all(tests / MODELS, text)
    return tests


def run(server: Path, source: Path, log: Path, selection: Sequence[str], threads: int = 1) -> Outcomes:
    """`selection` names files or tests in upstream's folder, as pytest takes them."""
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(Path(__file__).absolute().parent),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "LLAMA_SERVER_BIN_PATH": str(server.absolute()),
        "LLAMA_ARG_THREADS": str(threads),
    }
    command = [
        *ISOLATED,
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "server_plugin",
        "-v",
        "--tb=short",
        *selection,
    ]
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        tests = copy_tests(source, Path(scratch))
        environment |= {"HOME": scratch, "TMPDIR": scratch}
        status = subprocess.call(command, cwd=tests, env=environment, stdout=output, stderr=output)
        if (
            status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
            or not (tests / OUTCOMES).exists()
        ):
            raise SystemExit(f"error: upstream's tests did not run to their end\n  {log} has the cause")
        return dict(json.loads((tests / OUTCOMES).read_text()))


def counts(outcomes: Outcomes) -> str:
    kinds = Counter(outcome.partition(" at ")[0] for outcome in outcomes.values())
    return ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())


def compare(ours: Outcomes, plain: Outcomes) -> int:
    """Prints the counts and each test whose outcomes differ. Returns the exit status."""
    print(f"ours: {counts(ours)}\nplain: {counts(plain)}")
    differing = [name for name in plain if ours.get(name) != plain[name]]
    for name in differing:
        print(f"{name}: ours {ours.get(name, 'did not run')}, plain {plain[name]}")
    if "passed" not in plain.values():
        raise SystemExit("error: the plain build passed no test\n  check that it starts")
    regressions = sum(plain[name] == "passed" for name in differing)
    print(f"tests that the plain build passes and ours does not: {regressions}")
    return 1 if regressions else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", type=Path, help="such as build/linked/PRESET+llama-server/binary")
    parser.add_argument("plain", type=Path, help="a llama-server built by the source's own CMake")
    parser.add_argument("source", type=Path, help="such as build/source")
    parser.add_argument(
        "tests", nargs="*", default=["unit"], help="such as unit/test_basic.py; by default, all"
    )
    parser.add_argument("--threads", type=int, default=1, help="of each server")
    parser.add_argument("--logs", type=Path, default=Path("logs/server_tests"), help="for pytest's output")
    args = parser.parse_args()
    args.logs.mkdir(parents=True, exist_ok=True)
    ours, plain = (
        run(server, args.source, args.logs / f"{name}.log", args.tests, args.threads)
        for name, server in (("ours", args.ours), ("plain", args.plain))
    )
    return compare(ours, plain)


if __name__ == "__main__":
    sys.exit(main())
