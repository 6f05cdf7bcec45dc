"""Finish the release tree: the installer, the licences, SHA256SUMS and, last, the manifest."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from llamake.backends import vulkan
from llamake.base import files, layout
from llamake.cache import actions
from llamake.cache.actions import Action
from llamake.graph import ownership
from llamake.graph.job import Job
from llamake.matrix import helpers as helper_programs
from llamake.matrix.helpers import Helper
from llamake.matrix.preset import Preset
from llamake.release import installer, licences, manifest, verdicts
from llamake.release.manifest import File, Kind, Manifest, Source
from llamake.shaders import table
from llamake.tooling.toolchains import Target, Zig

log = logging.getLogger(__name__)

SUMS = Path(manifest.SUMS)


def release(job: Job) -> None:
    for last in (manifest.NAME, SUMS):
        (layout.OUTPUT / last).unlink(missing_ok=True)
    presets = [job.catalog[name] for name in job.decided("presets")]
    helpers = helper_programs.of(presets)
    source = manifest.of_source()
    listed = [
        *(_binary(job, preset, source) for preset in presets),
        *(_helper(job, helper) for helper in helpers),
        *_kernels(job, presets),
        *_written("installer", installer.contents(presets, job.catalog)),
        *_licences(job, presets, helpers),
    ]
    listed.sort(key=lambda file: file.path)
    sums = "".join(f"{file.sha256}  {file.path}\n" for file in listed).encode()
    listed.append(File(path=SUMS.name, kind="checksums", sha256=files.digest(sums), size=len(sums)))
    names = job.decided("additions") if any(not preset.is_probe for preset in presets) else []
    additions = {
        name: manifest.of_addition(name, job.config.tls if name == "tls" else None) for name in names
    }
    skipped = dict(sorted(job.decided("skipped").items()))
    result = Manifest(source=source, additions=additions, skipped=skipped, files=listed)

    def seal() -> None:
        audited = {layout.OUTPUT / file.path: file.audit.sha256 for file in listed if file.audit}
        with ThreadPoolExecutor(job.threads) as pool:
            list(pool.map(verdicts.check_packed, audited, audited.values()))
        files.write(layout.OUTPUT / SUMS, sums)
        manifest.write(layout.OUTPUT, result)

    # The key holds each packed hash beside its audited one, so a hit need not unpack anything.
    # The store puts its first output in place last.
    outputs = {name: layout.OUTPUT / name for name in (manifest.NAME, SUMS.name)}
    inputs = {"manifest": files.data_digest(result.data()), "code": actions.own_code()}
    job.make(Action("release", inputs=inputs), outputs, seal)
    untested = sum(file.smoke.status != "passed" for file in listed if file.smoke)
    if untested:
        log.warning(
            "warning: %d of the release's binaries were not smoke-tested; reports/ says why", untested
        )


def _file(path: Path, kind: Kind, **facts: Any) -> File:
    found = layout.OUTPUT / path
    return File(
        path=path.as_posix(), kind=kind, sha256=files.file_digest(found), size=found.stat().st_size, **facts
    )


def _versions(job: Job, *tools: str) -> dict[str, str]:
    return {name: job.tools.version(name) for name in sorted(tools)}


def _binary(job: Job, preset: Preset, source: Source) -> File:
    backend = job.catalog.backend(preset)
    tools = backend.target(preset).tools
    audit, needs = verdicts.audit(preset)
    facts = {"preset": preset.name, "audit": audit, "needs": needs}
    if preset.is_probe:
        return _file(preset.file, "probe", flags=preset.variables, tools=_versions(job, *tools), **facts)
    own = {name: manifest.public(value) for name, value in sorted(job.config.cmake_args.items())}
    file = _file(
        preset.file,
        "llama",
        source=source.digest,
        flags={**preset.variables, **own},
        tools=_versions(
            job, *tools, *backend.library_tools, "cmake", "ninja", *(["node"] if job.config.ui else [])
        ),
        **facts,
    )
    return file.model_copy(update={"smoke": verdicts.smoke(preset, file.sha256)})


def _helper_target(job: Job, helper: Helper) -> Target | None:
    return Zig.of(helper.platform) if job.config.helpers == "build" else None


def _helper(job: Job, helper: Helper) -> File:
    tools = target.tools if (target := _helper_target(job, helper)) else ()
    if tools and helper.program == "unzstd":
        tools += ("zstd_source",)
    return _file(helper.file, "helper", tools=_versions(job, *tools) or None)


def _kernels(job: Job, presets: list[Preset]) -> list[File]:
    if not vulkan.is_among(presets):
        return []
    tools = _versions(job, "glslc")
    return [
        _file(Path("smoke", f"{variant.name}.spv"), "kernel", tools=tools)
        for variant in table.load(layout.KERNEL_TABLE)
    ]


def _licences(job: Job, presets: list[Preset], helpers: list[Helper]) -> list[File]:
    llama = ["llama", *job.decided("additions")]
    programs = {
        licences.traits(job.catalog.backend(p).target(p), p.backend, *(["probe"] if p.is_probe else llama))
        for p in presets
    }
    programs |= {licences.traits(_helper_target(job, h), h.program, job.config.helpers) for h in helpers}
    contents = licences.gather(programs, layout.SOURCE, job.tools)
    paths = [layout.OUTPUT / name for name in contents]
    ownership.check(paths)
    ownership.claim(paths)
    ownership.remove_from(layout.OUTPUT / licences.FOLDER)
    listed = _written("licence", contents)
    job.has_made(paths)
    return listed


def _written(kind: Kind, contents: dict[str, bytes]) -> list[File]:
    for name, content in contents.items():
        files.write(layout.OUTPUT / name, content, executable=name.endswith(".sh"))
    return [_file(Path(name), kind) for name in contents]
