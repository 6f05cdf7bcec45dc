"""The tools of a build: pinned ones, installed in the cache on first use, and the user's overrides."""

import json
import logging
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import platformdirs

from llamake.base import files, trees
from llamake.base.digests import Digests
from llamake.hardware.platforms import Platform
from llamake.store.local import DOWNLOADS, TOOLS, make_shared, writing_to
from llamake.tools import envs, overrides
from llamake.tools.overrides import Parts

log = logging.getLogger(__name__)

FORMAT = 1


def default_cache() -> Path:
    return platformdirs.user_cache_path("llamake")


class Tools:
    def __init__(
        self,
        cache: Path,
        overrides: Mapping[str, Path] | None = None,
        digests: Digests | None = None,
    ) -> None:
        self.cache = cache
        self.folder = (cache / TOOLS).resolve()
        self.overrides = dict(overrides or {})
        self._digests = digests or Digests()
        self._identities: dict[str, str] = {}
        self._parts: dict[str, Parts] = {}
        self._host = Platform.here()

    @classmethod
    def default(cls, **overrides: Path) -> "Tools":
        """The tools of the default cache, for a command that is used outside a workflow."""
        return cls(default_cache(), {name: path.absolute() for name, path in overrides.items()})

    def path(self, name: str) -> Path:
        """Where a tool is. A pinned tool that is not in the cache yet is installed first."""
        if name in self.overrides:
            return self.overrides[name]
        return self.pinned_path(envs.by_tool()[name], name)

    def pinned_path(self, env: envs.Env, name: str) -> Path:
        if not self.is_installed(env):
            self.provision(env)
        return self._prefix(env) / env.on(self._host).tools[name].path.replace("{arch}", self._host.arch)

    def is_installed(self, env: envs.Env) -> bool:
        return self._seal(env).exists()

    def identity(self, name: str) -> str:
        """A hash that changes whenever the tool does. The tool need not be installed."""
        if name not in self._identities:
            self._identities[name] = (
                self._parts_of(name).identity(self._digests)
                if name in self.overrides
                else envs.by_tool()[name].identity(self._host)
            )
        return self._identities[name]

    def _parts_of(self, name: str) -> Parts:
        if name not in self._parts:
            self._parts[name] = overrides.parts(self.overrides[name], envs.by_tool()[name].tools[name])
        return self._parts[name]

    def readable(self, names: Iterable[str]) -> list[Path]:
        """The files and folders that a build must be able to read, to use these tools."""
        own = (self._parts_of(name).readable() for name in names if name in self.overrides)
        return sorted({self.folder}.union(*own))

    def identities(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self.identity(name) for name in names}

    def places(self, names: Iterable[str]) -> dict[str, Path]:
        """The paths of these tools, each under the name that stands for the path in a key."""
        return {"tools": self.folder} | {f"tool {name}": self.path(name) for name in names}

    def folder_names(self, names: Iterable[str]) -> set[str]:
        """The names of the folders that hold the pinned tools among these. Every cache has the same names."""
        return {self._prefix(envs.by_tool()[name]).name for name in names if name not in self.overrides}

    def version(self, name: str) -> str:
        if name in self.overrides:
            return f"override {self.identity(name)[:16]}"
        return envs.by_tool()[name].on(self._host).tools[name].version

    def provision(self, env: envs.Env) -> bool:
        """Install an environment, unless the cache has an intact copy. Returns whether it had one."""
        prefix, seal = self._prefix(env), self._seal(env)
        if self._is_intact(env):
            return True
        with writing_to(self.cache):
            make_shared(self.cache, self.cache / TOOLS)
            with files.locked(prefix.with_suffix(".lock")):
                if self._is_intact(env):
                    return True
                if seal.exists():
                    log.warning("warning: %s in the cache is damaged; installing it again", env.name)
                    seal.unlink()
                log.info(
                    "installing %s", ", ".join(f"{name} {tool.version}" for name, tool in env.tools.items())
                )
                shutil.rmtree(prefix, ignore_errors=True)
                make_shared(self.folder, prefix)
                self._install(env.on(self._host), prefix)
                files.write_json(
                    seal, {"format": FORMAT, "content": trees.digest(prefix), "times": trees.times(prefix)}
                )
        return False

    def keep_packages(self, env: envs.Env) -> list[Path]:
        """Download an environment's packages into the cache, so that `provision` needs no network."""
        with writing_to(self.cache):
            make_shared(self.cache, self._download_folder(env))
            return self._packages(env.on(self._host), self._download_folder(env))

    def has_packages(self, env: envs.Env) -> bool:
        """Whether `keep_packages` has left a file for each of them. Their hashes are not checked."""
        return len(list(self._download_folder(env).glob("*"))) >= len(env.pins(self._host))

    def _download_folder(self, env: envs.Env) -> Path:
        return self.cache / DOWNLOADS / self._prefix(env).name

    def _packages(self, env: envs.Env, folder: Path) -> list[Path]:
        """The files of an environment's packages. Any that the folder lacks, by hash, is downloaded to it."""
        from llamake.downloads import conda, debian, pypi

        pins = env.pins(self._host)
        found = {files.file_digest(path): path for path in folder.iterdir() if path.is_file()}
        for name, sha256 in ((name, sha256) for name, sha256 in pins.items() if sha256 not in found):
            if env.sdist:
                pypi.download_sdist(name, sha256, path := folder / "archive")
            elif env.wheels or env.libraries:
                path = pypi.download_wheel(name, sha256, folder, env.wheels_for)
            elif env.debian:
                path = debian.download_package(name, env.debian[name], sha256, folder)
            else:
                path = conda.download_package(name, sha256, folder)
            found[sha256] = path
        return [found[sha256] for sha256 in pins.values()]

    def _install(self, env: envs.Env, prefix: Path) -> None:
        from llamake.base import archives
        from llamake.downloads import conda, debian, pypi

        # The temporary folder is within the prefix, so that a killed install leaves nothing elsewhere.
        with tempfile.TemporaryDirectory(dir=prefix) as name:
            kept = self._download_folder(env)
            packages = self._packages(env, kept if kept.is_dir() else Path(name))
            if env.sdist:
                archives.unpack(packages[0], prefix / "unpacked")
            elif env.wheels or env.libraries:
                pypi.install_wheels(packages, prefix, env.wheels_for, bytecode=bool(env.libraries))
            elif env.debian:
                debian.install(packages, prefix, Path(name))
            else:
                conda.install(packages, prefix, Path(name))
        for link, target in env.links.items():
            (prefix / link).unlink()
            (prefix / link).symlink_to(target)

    def _is_intact(self, env: envs.Env) -> bool:
        """Any write moves a file's change time, so the files are only read if a time has moved."""
        try:
            seal = json.loads(self._seal(env).read_bytes())
            prefix = self._prefix(env)
            return bool(seal.get("times") == trees.times(prefix) or seal["content"] == trees.digest(prefix))
        except (FileNotFoundError, ValueError, KeyError):
            return False

    def _prefix(self, env: envs.Env) -> Path:
        return self.folder / f"{env.name}-{env.identity(self._host)[:16]}"

    def _seal(self, env: envs.Env) -> Path:
        """The file that records an environment's hash. It is written last, so it marks a finished install."""
        return self._prefix(env).with_suffix(".json")
