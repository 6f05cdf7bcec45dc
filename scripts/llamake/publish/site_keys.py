"""What may be signed for a site, and with which key.

Others may be able to write to a site, so only a signature by the publisher's own key vouches for its files.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from llamake.base.errors import LlamakeError
from llamake.publish import signing
from llamake.publish.signing import Statement
from llamake.publish.storage import Readable
from llamake.publish.versions import Versions

_YEAR = 366 * 24 * 3600


@dataclass(frozen=True)
class Signer:
    file: Path
    """The key's file, as it was given to --sign."""
    public: str

    @classmethod
    def of(cls, signed: Path, file: Path) -> "Signer":
        """The public key is read from a new signature, so that a passphrase is asked for only once."""
        if not (public := signing.signer(signed)):
            raise LlamakeError("ssh-keygen wrote a signature of an unknown format", "upgrade llamake")
        return cls(file, public)

    def read_signed(self, tree: Path) -> Statement:
        return signing.read_signed(tree, self.public, self.file)


def _signed_versions(site: Readable, latest: str, known: Versions) -> Iterator[Path]:
    """The folder of each version that has a signature: the latest, and then the newest first."""
    for name in filter(None, [latest, *reversed(known)]):
        if signing.is_signed(tree := site.tree(name, signing.SIGNATURE)):
            yield tree


def check_is_unsigned(site: Readable, latest: str, known: Versions) -> None:
    """A signed site must stay signed."""
    if any(_signed_versions(site, latest, known)):
        raise LlamakeError(
            f"{site} is signed, so those who hold its key would refuse an unsigned release",
            "nothing was changed; give --sign KEY, or start another site",
        )


def check_same_key(site: Readable, latest: str, known: Versions, signer: Signer, *, change_key: bool) -> None:
    holder = next(filter(signing.signer, _signed_versions(site, latest, known)), None)
    if holder and signing.signer(holder) != signer.public and not change_key:
        raise LlamakeError(
            f"{holder} is signed by another key than {signer.file}, so its users would refuse this release",
            "nothing was changed; sign with the site's key.\n"
            "To change the key, give --change-key. Each user must then give the installer the new --key",
        )
    _check_serials(site, known, signer)


def _check_serials(site: Readable, known: Versions, signer: Signer) -> None:
    """Refuse a forged serial far in the future. Installers would refuse every lower one from then on."""
    for name, statement in known.items():
        if statement and statement.serial > time.time() + _YEAR:
            try:
                signer.read_signed(site.tree(name, signing.NAME, signing.SIGNATURE))
            except LlamakeError:
                raise LlamakeError(
                    f"{site}/{name}/{signing.NAME} has a serial far ahead of the clock, "
                    f"which {signer.file} did not sign",
                    "nothing was changed; set this machine's clock if it is wrong, or else remove that file",
                ) from None


def check_signed_before(site: Readable, version: str, new: Statement, signer: Signer) -> None:
    """Before a version on the site is signed again, check that this key signed the same files before."""
    published = site.tree(version, signing.NAME, signing.SIGNATURE)
    try:
        old = signer.read_signed(published)
    except LlamakeError as error:
        cause = error.cause
    else:
        # Under another name, a version gets deltas of its own.
        has_same_deltas = version != new.version or old.deltas == new.deltas
        if (old.version, old.manifest, old.sums) == (version, new.manifest, new.sums) and has_same_deltas:
            return
        cause = "its name or its files are not those that were signed"
    raise LlamakeError(
        f"{published} may have been changed since it was published: {cause}",
        "nothing was changed. To sign it, publish your own copy of that release under the same --version, "
        "with --stage unless it is the latest",
    )
