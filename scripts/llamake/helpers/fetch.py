"""`helpers: fetch`: the published featcode and unzstd, held to the lock."""

import re
from urllib.parse import urlsplit

from llamake.base import documents, files, layout
from llamake.base.errors import LlamakeError
from llamake.fetch import lock
from llamake.fetch.download import Limits, download, shown
from llamake.graph.job import Job, cpu_seconds
from llamake.helpers import executable
from llamake.matrix.artefacts import Artefact

LIMITS = Limits(max_bytes=32 << 20, total_s=600)

# A server that does not redirect `latest` tells no tag. Then the hash alone holds the file.
LATEST = "latest"
_LATEST = "/releases/latest/download/"
_TAGGED = re.compile(r"/releases/download/(.+)/[^/]+$")


class Pin(documents.Strict):
    """A helper's entry in the lock."""

    release: str
    """Its address in config, less the file's name. The same for one program on every platform."""
    tag: str
    sha256: documents.Word


def fetch(job: Job, artefact: Artefact) -> None:
    """Write the artefact: from the store if the lock knows it, and else from its address or the mirror."""
    if pin := _pins(artefact).get(artefact.name):
        if not job.restore(_described(artefact, pin), {"program": artefact.output}):
            _download(job, artefact, pin.tag, pin.sha256)
        return
    # One at a time, so that all platforms get the same release even if `latest` moves meanwhile.
    with files.locked(layout.BUILD / f".fetching-{artefact.program}"):
        tags = (pin.tag for pin in _pins(artefact).values() if pin.tag != LATEST)
        _download(job, artefact, next(tags, LATEST), None)


def address(url: str, tag: str, mirror: str) -> str:
    """Where to ask for a file: at this tag in the place of `latest`, and on the mirror if there is one."""
    if tag != LATEST:
        url = url.replace(_LATEST, f"/releases/download/{tag}/")
    return mirror.rstrip("/") + urlsplit(url).path if mirror else url


def _pins(artefact: Artefact) -> dict[str, Pin]:
    """Those of its program. One made for another address in config no longer counts."""
    ours = {name: facts for name, facts in lock.pins().items() if name.endswith(f"-{artefact.program}")}
    pins = {name: documents.validate(Pin, facts, f"{layout.LOCK}, at {name}") for name, facts in ours.items()}
    return {name: pin for name, pin in pins.items() if pin.release == _release(artefact)}


def _release(artefact: Artefact) -> str:
    return artefact.url.rpartition("/")[0]


def _described(artefact: Artefact, pin: Pin) -> dict[str, object]:
    # Without the code of this step: the hash decides the bytes, and a new llamake must not need the network.
    return {"helper": artefact.name, "sha256": pin.sha256}


def _download(job: Job, artefact: Artefact, tag: str, pinned: str | None) -> None:
    url = address(artefact.url, tag, job.config.mirror)
    start = cpu_seconds()
    with job.scratch() as scratch:
        file = scratch / artefact.file.name
        visited = download(url, file, limits=LIMITS)
        executable.check(file, artefact, shown(url))
        tags = (match[1] for step in visited if (match := _TAGGED.search(urlsplit(step).path)))
        pin = Pin(release=_release(artefact), tag=next(tags, tag), sha256=files.file_digest(file))
        if pinned is None:
            lock.pin(artefact.name, pin.model_dump())
        elif pinned != pin.sha256:
            raise LlamakeError(
                f"{shown(url)} has changed: its sha256 is {pin.sha256}, but {layout.LOCK} pins {pinned}",
                f'nothing was kept; if you trust the new file, remove "{artefact.name}" from {layout.LOCK}',
            )
        files.write(artefact.output, file.read_bytes(), executable=True)
    job.save(_described(artefact, pin), {"program": artefact.output}, cpu_seconds() - start)
