"""Put one featcode or unzstd into the release tree."""

from llamake.base.errors import LlamakeError, did_you_mean
from llamake.graph.job import Job
from llamake.matrix import artefacts
from llamake.presets import catalog


def run(job: Job, name: str) -> None:
    known = {each.name: each for each in artefacts.of(catalog.platforms(job.catalog.presets.values()))}
    if name not in known:
        raise LlamakeError(
            f'no helper is named "{name}"', f"{did_you_mean(name, known)}artefacts.json lists them all"
        )
    if job.config.helpers == "fetch":
        from llamake.helpers.fetch import fetch as provide
    else:
        from llamake.helpers.build import build as provide
    provide(job, known[name])
