"""Keeps Snakemake's scheduler asleep between jobs."""

from typing import Any

_DEFAULT_LIMIT = (100, 1)
"""Jobs, and seconds. No option turns it off."""


def drop_default_rate_limit(scheduler: Any) -> None:
    """Under a limit, every finished job leaves a timer that wakes the scheduler each second from then on.

    That cost grows with the jobs, up to a whole core. A limit that the user chose stays.
    """
    limiter = scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == _DEFAULT_LIMIT:
        scheduler.job_rate_limiter = None
