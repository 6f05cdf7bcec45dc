"""The error that users see."""

import difflib
from collections.abc import Iterable


class LlamakeError(Exception):
    """A failure with its cause first and its remedy after it. It is printed without a traceback."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return "\n  ".join([self.cause, *self.remedy.splitlines()])


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A question that offers the nearest known word, with a space after it; empty if none is near."""
    nearest = difflib.get_close_matches(word, sorted(known), n=1)
    return f'did you mean "{nearest[0]}"? ' if nearest else ""


def explain(error: LlamakeError | OSError) -> str:
    """The whole message for an error."""
    if isinstance(error, OSError) and error.strerror:
        place = f": {error.filename}" if error.filename else ""
        return f"error: {error.strerror}{place}"
    return f"error: {error}"
