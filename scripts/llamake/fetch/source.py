"""Source trees: fetched or copied, verified, and for llama.cpp patched and laid out in `build/source`."""

import errno
import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from llamake.base import archives, files, layout, secrets, trees
from llamake.base.digests import Digests
from llamake.base.errors import LlamakeError
from llamake.cache.store import DOWNLOADS, make_shared, writing_to
from llamake.fetch import git, mirror
from llamake.fetch.origins import Origin

FORMAT = 1

_BUILD = re.compile(r"[bB]0*(\d{1,9})\b")
_NOT_SOURCE = (".git", ".snakemake", "node_modules", "__pycache__")
_MODELS = (".gguf", ".safetensors")
_MARKS_OF_BUILD_FOLDERS = ("CMakeCache.txt", "pyvenv.cfg")


@dataclass(frozen=True)
class Project:
    """A source that config names."""

    name: str
    key: str
    landmarks: tuple[str, ...]
    """Files that it must have, the most telling last."""


LLAMA_CPP = Project("llama.cpp", "source", ("CMakeLists.txt", "ggml/CMakeLists.txt", "include/llama.h"))
BORINGSSL = Project("BoringSSL", "tls", ("CMakeLists.txt", "LICENSE", "include/openssl/base.h"))


@dataclass(frozen=True)
class Tree:
    """What `build/source.json` says of `build/source`."""

    commit: str
    files: trees.Index
    tag: str = ""
    is_patched: bool = False

    @classmethod
    def read(cls) -> "Tree":
        index = json.loads(layout.SOURCE_INDEX.read_bytes())
        return cls(index["commit"], index["files"], index.get("tag", ""), bool(index["patches"]))

    def version(self, given: str) -> str:
        """The name of the release: that of config, or else a git tag's. Empty if it has none."""
        return given or re.sub(r"[^\w.+-]", "-", self.tag, flags=re.ASCII).strip("_.+-")[:100]

    def naming(self, given: str) -> dict[str, str]:
        """The CMake variables that tell a binary what it is."""
        variables = {"LLAMA_BUILD_COMMIT": self.commit + ("-patched" if self.is_patched else "")}
        if version := self.version(given):
            variables |= {"LLAMAKE_VERSION": version, "LLAMA_BUILD_IS_DEV": "OFF"}
        # A fork's own name keeps the number of the tag that it is built on.
        if numbers := [found[1] for name in (version, self.tag) if (found := _BUILD.match(name))]:
            variables["LLAMA_BUILD_NUMBER"] = numbers[0]
        return variables


def folder_index(origin: Origin, cache: Path, project: Project, digests: Digests) -> trees.Index:
    """That of a source which is a folder. It is read anew, as not every file system keeps true times."""
    if not origin.folder:
        return {}
    root = _root(origin.folder, origin, project)
    index = {name: digests.member(path, fresh=True) for name, path in _source_files(root, cache)}
    digests.watch_folders(root, index)
    return index


def obtain(project: Project, origin: Origin, cache: Path, scratch: Path) -> tuple[Path, str, bool]:
    """A verified copy within `scratch`, its commit, and whether that needed no download."""
    tree, commit, at_hand = scratch / "tree", origin.commit or "unknown", True
    if origin.folder:
        root = _root(origin.folder, origin, project)
    else:
        if origin.git:
            archive, commit, at_hand = git.archive(origin, downloads(cache), scratch)
        else:
            archive, at_hand = _pinned_archive(origin, cache)
        archives.unpack(archive, scratch / "unpacked", str(origin))
        root = _root(scratch / "unpacked", origin, project)
    for name, path in list(_source_files(root, cache)):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (_copy if origin.folder else shutil.move)(path, tree / name)
    return tree, commit, at_hand


def prepare(origin: Origin, patches: list[Path], cache: Path, scratch: Path) -> bool:
    """Bring `build/source` and its index up to date. Returns whether that needed no download."""
    tree, commit, at_hand = obtain(LLAMA_CPP, origin, cache, scratch)
    for patch in patches:
        git.apply(patch, tree)
        for name, path in trees.walk(tree):
            _check_link(path, tree, f"{name}, after the patch {patch},")
    index = mirror.mirror(tree, layout.SOURCE)
    description = {
        "format": FORMAT,
        "digest": files.data_digest(index),
        "commit": commit,
        "tag": git.tag(origin) if origin.git else "",
        "origin": secrets.public_data(origin.model_dump(exclude={"folder", "commit"}, exclude_defaults=True)),
        "patches": [files.file_digest(patch) for patch in patches],
        "patch_names": [patch.name for patch in patches],
        "files": index,
    }
    files.write_if_changed(layout.SOURCE_INDEX, json.dumps(description, indent=0))
    return at_hand


def add(name: str, tree: Path) -> trees.Index:
    """Move the files of `tree` into the folder of the addition `tls` or `ui`."""
    index = mirror.mirror(tree, layout.addition(name))
    files.write_if_changed(
        layout.addition_index(name), json.dumps({"format": FORMAT, "digest": files.data_digest(index)})
    )
    return index


def downloads(cache: Path) -> Path:
    folder = cache / DOWNLOADS
    with writing_to(cache):
        make_shared(cache, folder)
    return folder


def _pinned_archive(origin: Origin, cache: Path) -> tuple[Path, bool]:
    from llamake.fetch import download, pypi

    assert origin.sha256
    archive = downloads(cache) / origin.sha256
    if files.is_intact(archive, origin.sha256):
        return archive, True
    with writing_to(cache):
        if origin.pypi:
            pypi.download_sdist(origin.pypi, origin.sha256, archive)
        else:
            download.download(origin.url, archive, origin.sha256)
    return archive, False


def _root(folder: Path, origin: Origin, project: Project) -> Path:
    """The project within a folder. An archive's single top folder may be left out of `subdir`."""
    if origin.folder and folder.resolve().is_relative_to(layout.BUILD.resolve()):
        raise LlamakeError(
            f"the source {folder} is within {layout.BUILD}/, where llamake replaces files",
            f"nothing was changed; move it elsewhere, and set `{project.key}` to that",
        )
    if not folder.is_dir():
        raise LlamakeError(
            f"the source {folder} is not a folder", f"set `{project.key}` to a {project.name} checkout"
        )
    tops = [] if origin.folder else list(folder.iterdir())
    root = folder / origin.subdir
    if len(tops) == 1 and (tops[0] / origin.subdir).is_dir():
        root = tops[0] / origin.subdir
    if missing := [name for name in project.landmarks if not (root / name).is_file()]:
        place = f"{origin.subdir} in {origin}" if origin.subdir else origin
        raise LlamakeError(
            f"the source {place} is not {project.name}: it has no {missing[-1]}",
            f"point `{project.key}`, or its `subdir`, at the folder that holds {project.landmarks[-1]}",
        )
    if origin.folder and Path.cwd().is_relative_to(root.resolve()):
        raise LlamakeError(
            f"the working directory is within the source {root}, which llamake never writes to",
            "run in another folder, or give one with --directory",
        )
    return root


def _source_files(root: Path, cache: Path) -> Iterator[tuple[str, Path]]:
    def skip(path: Path) -> bool:
        if path.name in _NOT_SOURCE or path.suffix in _MODELS or path == cache:
            return True
        return path.is_dir() and any((path / mark).exists() for mark in _MARKS_OF_BUILD_FOLDERS)

    size = 0
    for count, (name, path) in enumerate(trees.walk(root, skip), 1):
        size += path.lstat().st_size
        archives.check_size(count, size, f"the source {root}")
        _check_link(path, root, str(path))
        yield name, path


def _check_link(path: Path, root: Path, shown: str) -> None:
    if not path.is_symlink():
        return
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise LlamakeError(f"{shown} is a link that leads back to itself", "remove it") from None
    # Also by its text, since a way out and back in holds only for the folder's present name.
    leaves = os.path.normpath(path.relative_to(root).parent / path.readlink()).partition("/")[0] in ("", "..")
    if leaves or not path.resolve().is_relative_to(root.resolve()):
        raise LlamakeError(
            f"{shown} is a link that leads out of the source, so its content would enter no key",
            "replace it with a copy or a relative link, or remove it",
        )


def _copy(path: Path, target: Path) -> None:
    shutil.copyfile(path, target, follow_symlinks=False)
    if not path.is_symlink():
        target.chmod(0o755 if files.is_executable(path) else 0o644)
