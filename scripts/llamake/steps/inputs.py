"""Steps that bring in what comes from outside."""

import logging

from llamake.base import files, layout
from llamake.base.errors import LlamakeError
from llamake.downloads import refs, revisions
from llamake.downloads import source as sources
from llamake.downloads.origins import Origin
from llamake.llama_cpp import chat_page
from llamake.scheduling import damage, fetching
from llamake.scheduling.job import Job
from llamake.scheduling.step_settings import (
    ChatPageSettings,
    FetchSettings,
    Settings,
    SourceSettings,
    TlsSettings,
    WithTools,
)
from llamake.store.actions import Result
from llamake.tools import envs

log = logging.getLogger(__name__)


def source(job: Job[SourceSettings]) -> None:
    """Fetch, verify and patch the source."""
    origin, patches = job.settings.source, job.settings.patches
    with job.scratch() as scratch:
        at_hand = sources.prepare(origin, patches, job.settings.cache, scratch, job.settings.accept_missing)
    job.carried.append(layout.SOURCE)
    _report(job, origin, at_hand, patches=[job.digests.of(patch) for patch in patches])


def tls(job: Job[TlsSettings]) -> None:
    """Fetch and verify BoringSSL."""
    if not (origin := job.settings.tls):
        raise LlamakeError("BoringSSL was asked for, but `tls` is off", "set `tls: true`")
    with job.scratch() as scratch:
        tree, description, at_hand = sources.obtain(
            sources.BORINGSSL, origin, job.settings.cache, scratch, job.settings.accept_missing
        )
        # The index is part of the keys of compiles, so it says only what config cannot tell the manifest.
        is_plain = not (origin.merge or refs.is_glob(origin.rev))
        found = {"rev": description["origin"].get("rev"), "merges": description.get("merges", [])}
        sources.add("tls", tree, {} if is_plain else found)
    job.carried.append(layout.addition("tls"))
    _report(job, origin, at_hand)


def _report(job: Job[Settings], origin: Origin, at_hand: bool, **more: object) -> None:
    if origin.git:
        # Only now, since a first fetch writes the pin.
        job.holds_while_unchanged(map(damage.pin_in_lock, revisions.pin_names(origin).values()))
    job.report({"origin": str(origin), **more}, [Result(at_hand)])


def ui(job: Job[ChatPageSettings]) -> None:
    """Build the chat page, once for all presets."""
    names, root = sources.Tree.read().files, layout.SOURCE.absolute()
    number = job.settings.cmake_args.get("LLAMA_BUILD_NUMBER", "0")
    with job.scratch() as scratch:
        (unpacked := scratch / "unpacked").mkdir()
        if app := chat_page.app_to_build(names):
            action, archive = (
                chat_page.action(root, app, names, number, job.tools, scratch),
                scratch / "page.tar",
            )
            job.make(action, {"page": archive}, lambda: chat_page.build(action, root, app, scratch, archive))
            chat_page.unpack(archive, unpacked)
        else:
            files.write(unpacked / "README", "The source holds its chat page ready made.\n")
        sources.add("ui", unpacked)
    job.carried.append(layout.addition("ui"))


def tools(job: Job[WithTools], name: str) -> None:
    """Install one pinned environment, or check the installed one."""
    env = next(env for env in envs.environments() if env.name == name)
    if job.uses_storage:
        # Each node installs it from these, so that none needs a network.
        job.carried += job.tools.keep_packages(env)
    was_there = job.tools.provision(env)
    identities = job.tools.identities(env.tools)
    files.write_json(layout.tools_stamp(name), identities)
    job.report(identities, [Result(was_there)])


def fetch(job: Job[FetchSettings]) -> None:
    """Download the packages of every tool that the selection, Slurm or `llamake plan` needs."""
    settings = job.settings
    pinned = fetching.environments(
        settings.selected_presets, settings.catalog, job.tools, ui=settings.ui, packages=settings.packages
    )
    kept = [path for env in pinned for path in job.tools.keep_packages(env)]
    if (binding := job.settings.binding) and not binding.folder:
        kept.append(sources.pinned_archive(binding, job.settings.cache)[0])
    job.holds_while_unchanged(kept)
    files.write_json(layout.FETCHED, sorted(env.name for env in pinned))
    job.report({}, [Result(cached=False)])
