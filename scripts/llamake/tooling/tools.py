"""The tools of a build: pinned ones, installed in the cache on first use, and the user's overrides."""

import json
import logging
import shutil
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from llamake.base import files, trees
from llamake.cache.store import make_shared, writing_to
from llamake.matrix.host import Host
from llamake.tooling import envs

log = logging.getLogger(__name__)

FORMAT = 1


def default_cache() -> Path:
    return platformdirs.user_cache_path("llamake")


class Tools:
    def __init__(
        self,
        cache: Path,
        overrides: Mapping[str, Path] | None = None,
        identities: Mapping[str, str] | None = None,
    ) -> None:
        """`identities` are those that the run has already worked out."""
        self.cache = cache
        self.folder = (cache / f"tools-v{FORMAT}").resolve()
        self.overrides = dict(overrides or {})
        self._identities = dict(identities or {})
        self._host = Host.here()

    @classmethod
    def default(cls, **overrides: Path) -> "Tools":
        """For a command that is used outside a workflow."""
        return cls(default_cache(), {name: path.absolute() for name, path in overrides.items()})

    def path(self, name: str) -> Path:
        """Where a tool is. A pinned one is installed if need be."""
        if name in self.overrides:
            return self.overrides[name]
        env = envs.by_tool()[name]
        if not self._seal(env).exists():
            self.provision(env)
        return self._prefix(env) / env.tools[name].path.replace("{arch}", self._host.arch)

    def identity(self, name: str) -> str:
        """A hash that changes whenever the tool does. It needs no install."""
        if name not in self._identities:
            env = envs.by_tool()[name]
            override = self.overrides.get(name)
            self._identities[name] = (
                _content(override.resolve(), env.tools[name]) if override else env.identity(self._host)
            )
        return self._identities[name]

    def version(self, name: str) -> str:
        if name in self.overrides:
            return f"override {self.identity(name)[:16]}"
        return envs.by_tool()[name].tools[name].version

    def provision(self, env: envs.Env) -> bool:
        """Install an environment unless it is there and whole. Returns whether it was."""
        prefix, seal = self._prefix(env), self._seal(env)
        if self._whole(env):
            return True
        with writing_to(self.cache):
            make_shared(self.cache, self.cache / self.folder.name)
            with files.locked(prefix.with_suffix(".lock")):
                if self._whole(env):
                    return True
                if seal.exists():
                    log.warning("warning: %s in the cache is damaged; installing it again", env.name)
                    seal.unlink()
                log.info(
                    "installing %s", ", ".join(f"{name} {tool.version}" for name, tool in env.tools.items())
                )
                shutil.rmtree(prefix, ignore_errors=True)
                make_shared(self.folder, prefix)
                self._install(env, prefix)
                files.write_json(
                    seal, {"format": FORMAT, "content": trees.digest(prefix), "times": trees.times(prefix)}
                )
        return False

    def _install(self, env: envs.Env, prefix: Path) -> None:
        from llamake.base import archives
        from llamake.fetch import registries

        pins = env.pins(self._host)
        if env.sdist:
            registries.download_sdist(env.sdist, pins[env.sdist], prefix / "archive")
            archives.unpack(prefix / "archive", prefix / "unpacked")
        elif env.wheels:
            registries.install_wheels(pins, prefix)
        else:
            registries.install_conda(pins, prefix)

    def _whole(self, env: envs.Env) -> bool:
        """No write leaves a file's change time alone, so the content is read only when those times differ."""
        try:
            seal = json.loads(self._seal(env).read_bytes())
            prefix = self._prefix(env)
            return bool(seal.get("times") == trees.times(prefix) or seal["content"] == trees.digest(prefix))
        except (FileNotFoundError, ValueError, KeyError):
            return False

    def _prefix(self, env: envs.Env) -> Path:
        return self.folder / f"{env.name}-{env.identity(self._host)[:16]}"

    def _seal(self, env: envs.Env) -> Path:
        """Written last, so an environment without it is not yet there."""
        return self._prefix(env).with_suffix(".json")


def _content(override: Path, tool: envs.Tool) -> str:
    folder = override if override.is_dir() else override.parent
    found = {override} if override.is_file() else set()
    for pattern in tool.content or (["**/*"] if override.is_dir() else []):
        found.update(path for path in folder.glob(pattern) if path.is_file())
    names = {path: "" if path == override else path.relative_to(folder).as_posix() for path in found}
    return files.data_digest({name: files.file_digest(path) for path, name in names.items()})
