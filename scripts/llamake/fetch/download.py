"""HTTP downloads with time-outs, bounded retries and a size limit."""

import email.utils
import logging
import re
import time
from dataclasses import dataclass
from pathlib import Path

import requests
import urllib3

from llamake.base import files
from llamake.base.errors import LlamakeError
from llamake.base.progress import Progress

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
                if sha256 and (found := files.file_digest(temporary)) != sha256.lower():
                    raise wrong_hash(shown(url), sha256, found)
            return visited
        except _TryAgain as fault:
            pause = limits.first_pause_s * 2 ** (attempt - 1) if fault.pause_s is None else fault.pause_s
            if attempt == limits.attempts or pause > limits.max_pause_s:
                wait = f"the server asks for a wait of {pause:.0f} s; " if pause > limits.max_pause_s else ""
                raise LlamakeError(
                    f"cannot download {shown(url)}: {fault} (attempt {attempt})",
                    f"{wait}check the address and the network, then run the same command again",
                ) from None
            log.warning("%s: %s; trying again in %.0f s", shown(url), fault, pause)
            time.sleep(pause)
            attempt += 1


def shown(text: str) -> str:
    """The text without the passwords and tokens of its addresses, which must stay out of logs."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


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
            pause_s = _retry_after(response)
            # GitHub's rate limit is a 403 with a time to wait.
            if response.status_code in _PASSING_STATUSES or (
                response.status_code == 403 and pause_s is not None
            ):
                raise _TryAgain(status, pause_s)
            if response.status_code != 200:
                raise _refusal(url, status)
            _receive(url, response, target, limits)
            return [step.url for step in (*response.history, response)]
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        raise _TryAgain(f"no data for {limits.stall_s:g} s") from None
    except (urllib3.exceptions.ProtocolError, urllib3.exceptions.SSLError):
        raise _TryAgain("the body was cut short") from None
    except requests.ConnectionError as error:
        raise _TryAgain(_root_cause(error)) from None
    # An address that cannot be parsed, given or redirected to, is a ValueError.
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        raise _refusal(url, _root_cause(error)) from None


def _refusal(url: str, cause: str) -> LlamakeError:
    return LlamakeError(shown(f"cannot download {url}: {cause}"), "check the address")


def _receive(url: str, response: requests.Response, target: Path, limits: Limits) -> None:
    too_large = _refusal(url, f"it is larger than the limit of {limits.max_bytes:,} bytes")
    size = response.raw.length_remaining or 0
    if size > limits.max_bytes:
        raise too_large
    progress = Progress(f"downloading {shown(url).rpartition('/')[2]}", "MB")
    deadline = time.monotonic() + limits.total_s
    with target.open("wb") as file:
        # iter_content would wait for a whole chunk, so a trickle of bytes could outlast any deadline.
        while chunk := response.raw.read1(1 << 16, decode_content=True):
            file.write(chunk)
            if file.tell() > limits.max_bytes:
                raise too_large
            if time.monotonic() > deadline:
                raise _TryAgain(f"it took more than {limits.total_s:g} s")
            progress.show(file.tell() // 10**6, size // 10**6)


def _retry_after(response: requests.Response) -> float | None:
    """The wait that the server asks for, in seconds or as a date; None if none can be read."""
    value = response.headers.get("Retry-After", "").strip()
    try:
        if value.isdecimal():
            return float(value)
        date = email.utils.parsedate_tz(value)
        return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None
    except (ValueError, OverflowError):
        return None


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error)
