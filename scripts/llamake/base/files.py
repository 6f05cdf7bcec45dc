"""Hashes of files, and writes that appear whole or not at all."""

import fcntl
import hashlib
import json
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger(__name__)


def digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_intact(path: Path, sha256: str) -> bool:
    """Whether a kept download is there and whole. A damaged one is said and dropped."""
    if not path.exists():
        return False
    if file_digest(path) == sha256:
        return True
    log.warning("warning: %s is damaged; it is dropped, to be fetched again", path)
    path.unlink(missing_ok=True)
    return False


def data_digest(value: object) -> str:
    """The hash of plain data, whatever the order of its mappings."""
    return digest(json.dumps(value, sort_keys=True).encode())


def is_executable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o100)


@contextmanager
def aside(path: Path, *, executable: bool = False) -> Iterator[Path]:
    """Yield a temporary name that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        temporary.chmod(0o755 if executable else 0o644)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write(path: Path, content: bytes | str, *, executable: bool = False) -> None:
    with aside(path, executable=executable) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def write_if_changed(path: Path, text: str) -> None:
    """Leave a file that is already right untouched, so that nothing after it reruns."""
    if not path.exists() or path.read_bytes() != text.encode():
        write(path, text)


def write_json(path: Path, value: object) -> None:
    write(path, json.dumps(value, indent=2) + "\n")


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold a lock that the kernel frees when its holder dies. Without `wait`, may raise BlockingIOError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        if os.fstat(descriptor).st_uid == os.getuid():
            os.fchmod(descriptor, 0o666)
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
