"""Fetch and verify BoringSSL."""

from llamake.base.errors import LlamakeError
from llamake.extras import additions
from llamake.fetch import source
from llamake.graph.job import Job


def run(job: Job) -> None:
    origin = job.config.tls
    if not origin:
        raise LlamakeError("BoringSSL was asked for, but `tls` is off", "set `tls: true`")
    with job.scratch() as scratch:
        tree, _, at_hand = source.obtain(source.BORINGSSL, origin, job.config.cache, scratch)
        additions.place("tls", tree)
    job.report({"tls": str(origin)}, cached=at_hand)
