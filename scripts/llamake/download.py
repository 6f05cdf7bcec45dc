"""HTTP downloads with time-outs, bounded retries and a size limit."""

import email.utils
import logging
import time
from dataclasses import dataclass
from pathlib import Path

import requests

from llamake import files
from llamake.errors import LlamakeError
from llamake.progress import Progress

log = logging.getLogger(__name__)

_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}


@dataclass(frozen=True)
class Limits:
    max_bytes: int = 2 << 30
    attempts: int = 4
    stall_s: float = 30
    total_s: float = 3600
    first_pause_s: float = 1
    max_pause_s: float = 120


DEFAULT_LIMITS = Limits()


class _TryAgain(Exception):
    def __init__(self, cause: str, pause_s: float | None = None) -> None:
        super().__init__(cause)
        self.pause_s = pause_s


def download(url: str, target: Path, sha256: str | None = None, limits: Limits = DEFAULT_LIMITS) -> list[str]:
    """Fetch `url` to `target`, which appears only if it is whole and has the hash, where one is given.

    Returns the addresses that were visited, redirects included.
    """
    attempt = 1
    while True:
        try:
            with files.aside(target) as temporary:
                visited = _fetch(url, temporary, limits)
                if sha256 and (found := files.file_digest(temporary)) != sha256:
                    raise wrong_hash(url, sha256, found)
            return visited
        except _TryAgain as fault:
            pause = limits.first_pause_s * 2 ** (attempt - 1) if fault.pause_s is None else fault.pause_s
            if attempt == limits.attempts or pause > limits.max_pause_s:
                wait = f"the server asks for a wait of {pause:.0f} s; " if pause > limits.max_pause_s else ""
                raise LlamakeError(
                    f"cannot download {url}: {fault} (attempt {attempt})",
                    f"{wait}check the address and the network, then run the same command again",
                ) from None
            log.warning("%s: %s; trying again in %.0f s", url, fault, pause)
            time.sleep(pause)
            attempt += 1


def wrong_hash(what: str, pinned: str, found: str) -> LlamakeError:
    return LlamakeError(
        f"{what} has sha256 {found}, but {pinned} is pinned",
        "nothing was kept; if you trust the new file, pin its hash instead",
    )


def _fetch(url: str, target: Path, limits: Limits) -> list[str]:
    try:
        with requests.get(
            url, stream=True, timeout=limits.stall_s, headers={"Accept-Encoding": "identity"}
        ) as response:
            status = f"the server answered {response.status_code} {response.reason}"
            if response.status_code in _PASSING_STATUSES:
                raise _TryAgain(status, _retry_after(response))
            if response.status_code != 200:
                raise LlamakeError(f"cannot download {url}: {status}", "check the address")
            _receive(url, response, target, limits)
            return [step.url for step in (*response.history, response)]
    except requests.exceptions.ChunkedEncodingError:
        raise _TryAgain("the body was cut short") from None
    except (requests.ConnectionError, requests.Timeout) as error:
        stalled = "timed out" in str(error)
        raise _TryAgain(f"no data for {limits.stall_s:g} s" if stalled else _root_cause(error)) from None
    except requests.RequestException as error:
        raise LlamakeError(f"cannot download {url}: {error}", "check the address") from None


def _receive(url: str, response: requests.Response, target: Path, limits: Limits) -> None:
    too_large = LlamakeError(f"{url} is larger than the limit of {limits.max_bytes:,} bytes", "check the address")
    length = response.headers.get("Content-Length", "")
    size = int(length) if length.isdigit() else 0
    if size > limits.max_bytes:
        raise too_large
    progress = Progress(f"downloading {url.rpartition('/')[2]}", "MB")
    deadline = time.monotonic() + limits.total_s
    with target.open("wb") as file:
        for chunk in response.iter_content(1 << 16):
            file.write(chunk)
            if file.tell() > limits.max_bytes:
                raise too_large
            if time.monotonic() > deadline:
                raise _TryAgain(f"it took more than {limits.total_s:g} s")
            progress.show(file.tell() // 10**6, size // 10**6)


def _retry_after(response: requests.Response) -> float | None:
    value = response.headers.get("Retry-After", "").strip()
    if value.isdigit():
        return float(value)
    date = email.utils.parsedate_tz(value)
    return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error)
