"""Fetch and verify BoringSSL."""

from llamake import additions, source
from llamake.errors import LlamakeError
from llamake.job import Job


def run(job: Job) -> None:
    origin = job.config.tls
    if not origin:
        raise LlamakeError("BoringSSL was asked for, but `tls` is off", "set `tls: true`")
    with job.scratch() as scratch:
        tree, _, at_hand = source.obtain(source.BORINGSSL, origin, job.config.cache, scratch)
        additions.place("tls", tree)
    job.report({"tls": str(origin)}, cached=at_hand)
