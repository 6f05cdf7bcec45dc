"""Snakemake's limit on the jobs that start each second."""

import re
import sys

import pytest


@pytest.mark.parametrize(
    ("words", "limit"),
    [((), sys.maxsize), (("--max-jobs-per-timespan", "70/1s"), 70)],
    ids=["default", "own"],
)
def test_only_a_limit_of_the_user_holds(work, words, limit):
    said = work.run("PRESETS.md", "--verbose", *words)
    first = re.search(r"Resources after job selection: .*'_job_count': (\d+)", said)
    assert int(first[1]) == limit
