"""A server behind the store: S3 or plain HTTP, with the store's own layout.

Nothing here trusts it. The store checks what it sends, and a server that fails is left alone for the rest of
the run. The jobs of a run share that state, and the list of what to upload, through a folder.
"""

import logging
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from llamake.base import secrets
from llamake.base.documents import Strict
from llamake.base.errors import LlamakeError

if TYPE_CHECKING:
    import requests

log = logging.getLogger(__name__)

MAX_BYTES = 4 << 30
_LEAST_SPEED = 100_000
"""Bytes a second. A transfer that falls behind this by more than the timeout is given up."""
_CHUNK = 1 << 16
_ROLES = ("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")

Method = Literal["GET", "HEAD", "PUT"]


class Address(Strict):
    url: str
    write: bool = True
    timeout: float = Field(20, gt=0, le=600)

    @field_validator("url")
    @classmethod
    def _known_scheme(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https", "s3") or not parts.hostname or parts.query:
            raise ValueError(
                f'"{secrets.public(url)}" is no address of a cache\n'
                "write https://HOST/PATH or s3://BUCKET/PATH, with no query; a folder goes in `cache`"
            )
        return parts.geturl().rstrip("/")

    def __str__(self) -> str:
        return secrets.public(self.url)


class Unavailable(Exception):
    """The server has failed in this run, and that has been said."""


class Remote:
    def __init__(self, address: Address, folder: Path) -> None:
        self.address, self.outbox = address, folder / "outbox"
        self._down, self._warned = folder / "down", folder / "warned"
        self.counts: Counter[str] = Counter()
        """Of `results`, `requests` and `bytes`."""

    def begin_run(self) -> None:
        self.outbox.mkdir(parents=True, exist_ok=True)
        for flag in (self._down, self._warned):
            flag.unlink(missing_ok=True)

    def offer(self, key: str, *, is_new: bool) -> None:
        """Have a result uploaded. A new one replaces the server's, which may be damaged."""
        if self.address.write and self.outbox.is_dir():
            (self.outbox / (f"{key}.new" if is_new else key)).touch()

    def warn(self, text: str) -> None:
        """Only the first of a run is shown."""
        try:
            self._warned.touch(exist_ok=False)
        except OSError:
            log.debug("the remote cache %s", text)
        else:
            log.warning("warning: the remote cache %s %s", self.address, text)

    def get(self, name: str, target: BinaryIO, limit: int = MAX_BYTES) -> bool:
        """Whether the server has it."""
        with self._request("GET", name) as response:
            start, size = time.monotonic(), 0
            while response.ok and (chunk := response.raw.read1(_CHUNK, decode_content=True)):
                size += target.write(chunk)
                self._count(len(chunk), size, start)
                if size > limit:
                    raise self._failure("it sends more than a result can hold")
            return response.ok

    def has(self, name: str) -> bool:
        with self._request("HEAD", name) as response:
            return response.ok

    def put(self, name: str, path: Path) -> None:
        with path.open("rb") as file, self._request("PUT", name, data=_Paced(file, self)) as response:
            if not response.ok:
                raise self._failure(f"it takes no upload there ({response.status_code})")

    def _count(self, more: int, size: int, start: float) -> None:
        self.counts["bytes"] += more
        if time.monotonic() - start > self.address.timeout + size / _LEAST_SPEED:
            raise self._failure("it is too slow")

    @contextmanager
    def _request(self, method: Method, name: str, **options: Any) -> Iterator["requests.Response"]:
        """The response is a success or a 404."""
        import requests
        import urllib3

        if self._down.exists():
            raise Unavailable
        self.counts["requests"] += 1
        url, timeout = self._url(method, name), self.address.timeout
        try:
            with self._session.request(method, url, stream=True, timeout=timeout, **options) as response:
                answer = f"{response.status_code} {response.reason}"
                if response.status_code in (401, 403):
                    raise self._refusal(f"it answered {answer} to {method}")
                if not response.ok and response.status_code != 404:
                    raise self._failure(f"it answered {answer}")
                yield response
                response.raw.drain_conn()
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            # Their texts hold the address, with its signature.
            raise self._failure(
                "it stalls" if "timed out" in str(error) else "the connection failed"
            ) from None

    def _failure(self, cause: str) -> Unavailable:
        with suppress(OSError):
            self._down.touch()
        self.warn(f"is not used for the rest of this run: {cause}")
        return Unavailable()

    def _refusal(self, cause: str) -> LlamakeError:
        names = "LLAMAKE_CACHE_TOKEN, or LLAMAKE_CACHE_USER and LLAMAKE_CACHE_PASSWORD"
        if self.address.url.startswith("s3:"):
            names = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and the right to list the bucket"
        return LlamakeError(
            f"the remote cache {self.address} refused the login: {cause}",
            f"check {names}; for a login that may only read, set `write: false`",
        )

    def _url(self, method: Method, name: str) -> str:
        if not self.address.url.startswith("s3:"):
            return f"{self.address.url}/{name}"
        import obstore
        from obstore.exceptions import BaseError

        if not any(map(os.environ.get, _ROLES)):
            raise self._refusal("none is in the environment")
        try:
            return obstore.sign(self._bucket, method, name, timedelta(hours=1))
        except BaseError:
            raise self._refusal("that in the environment cannot be used") from None

    @cached_property
    def _bucket(self) -> Any:
        from obstore.store import S3Store

        return S3Store.from_url(self.address.url, client_options={"allow_http": True})

    @cached_property
    def _session(self) -> "requests.Session":
        import requests
        import urllib3

        session = requests.Session()
        session.verify = os.environ.get("SSL_CERT_FILE") or True
        retries = urllib3.Retry(
            total=3,
            connect=1,
            read=False,
            status_forcelist=(429, 500, 502, 503, 504),
            backoff_factor=0.3,
            respect_retry_after_header=False,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retries))
        if self.address.url.startswith("http"):
            if token := os.environ.get("LLAMAKE_CACHE_TOKEN", "").strip():
                session.headers["Authorization"] = f"Bearer {token}"
            elif user := os.environ.get("LLAMAKE_CACHE_USER"):
                session.auth = user, os.environ.get("LLAMAKE_CACHE_PASSWORD", "")
        return session


class _Paced:
    """A file to upload, which gives up on a server that takes it too slowly."""

    def __init__(self, file: BinaryIO, remote: Remote) -> None:
        self._file, self._remote, self._start = file, remote, time.monotonic()
        self.seek, self.tell, self.len = file.seek, file.tell, os.fstat(file.fileno()).st_size

    def read(self, size: int) -> bytes:
        chunk = self._file.read(size)
        self._remote._count(len(chunk), self._file.tell(), self._start)
        return chunk
