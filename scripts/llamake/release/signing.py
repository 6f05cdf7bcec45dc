"""`release.txt`, which says what a published version is, and its signature in OpenSSH's format.

It holds the hashes of the manifest and of SHA256SUMS, which hold those of all other files.
"""

import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from llamake.base import files
from llamake.base.errors import LlamakeError
from llamake.release import manifest

FORMAT = 1
NAME = "release.txt"
SIGNATURE = f"{NAME}.sig"
NAMESPACE = "llamake"
STAGED, RELEASED = "staged", "released"

_MAX_BYTES = 1 << 16
_PUBLIC_KEY = re.compile(r"(?:sk-)?(?:ssh|ecdsa)-[\w@.-]+ +AAAA[A-Za-z0-9+/=]+")


@dataclass(frozen=True)
class Statement:
    version: str
    serial: int
    state: str
    """A staged version installs by name alone."""
    manifest: str
    sums: str

    @classmethod
    def of(cls, tree: Path, version: str, serial: int, state: str) -> "Statement":
        return cls(
            version,
            serial,
            state,
            *(files.file_digest(tree / name) for name in (manifest.NAME, manifest.SUMS)),
        )

    @classmethod
    def read(cls, tree: Path) -> "Statement | None":
        """None for a tree that was not published, or was by llamake 0.1.0."""
        if not (path := tree / NAME).is_file():
            return None
        with suppress(ValueError, KeyError), path.open() as file:
            rows = dict(line.split() for line in file.read(_MAX_BYTES).splitlines())
            if rows["format"] == str(FORMAT):
                return cls(
                    rows["version"], int(rows["serial"]), rows["state"], rows["manifest"], rows["sums"]
                )
        raise LlamakeError(f"{path} is damaged, or of a later format", "copy it again, or upgrade llamake")

    def write(self, tree: Path, key: Path | None) -> None:
        text = "".join(
            f"{name} {value}\n" for name, value in {"format": FORMAT, **asdict(self)}.items()
        ).encode()
        # Signed first, so that a key that fails changes nothing.
        if key:
            signature = _ssh_keygen(
                ["-Y", "sign", "-q", "-f", key.absolute(), "-n", NAMESPACE], text, f"signing with {key}"
            )
            files.write(tree / SIGNATURE, signature)
        else:
            (tree / SIGNATURE).unlink(missing_ok=True)
        files.write(tree / NAME, text)


def check(tree: Path, key: Path) -> None:
    """Raises unless the tree's statement is signed by this public key."""
    with key.open(encoding="utf-8-sig", errors="replace") as file:
        if not (public := _PUBLIC_KEY.search(file.read(_MAX_BYTES))):
            raise LlamakeError(
                f"{key} holds no OpenSSH public key", "give the publisher's .pub file, in UTF-8"
            )
    if not ((tree / NAME).is_file() and (tree / SIGNATURE).is_file()):
        raise LlamakeError("the release is not signed", "do not use it, and tell its publisher")
    with tempfile.NamedTemporaryFile("w") as signers:
        print(NAMESPACE, public[0], file=signers, flush=True)
        words: list[str | Path] = ["-Y", "verify", "-f", signers.name, "-I", NAMESPACE, "-n", NAMESPACE]
        what = f"the release is not signed by the key in {key}: checking"
        _ssh_keygen([*words, "-s", (tree / SIGNATURE).absolute()], (tree / NAME).read_bytes(), what)


def _ssh_keygen(words: list[str | Path], text: bytes, what: str) -> bytes:
    """It keeps the user's environment and terminal, for an agent, a passphrase or a hardware key."""
    if not (program := shutil.which("ssh-keygen")):
        raise LlamakeError(
            "signatures need ssh-keygen, which is not on the PATH", "install OpenSSH 8.1 or later"
        )
    result = subprocess.run([program, *words], input=text, capture_output=True, check=False)
    if result.returncode:
        raise LlamakeError(
            f"{what} failed", (result.stderr or result.stdout).decode(errors="replace").strip()
        )
    return result.stdout
