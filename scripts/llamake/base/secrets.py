"""Keeps the logins and tokens of addresses out of files and messages."""

import re
from typing import Any

# The second form is a password that holds a slash. A port is followed by one too, but is a number.
_LOGIN = re.compile(r"(?<=://)(?:[^/\s]*|[^/\s:\[]*:(?!\d+/)\S*)@")
# No list of parameter names could cover every host's tokens and signatures, so the whole query goes.
_QUERY = re.compile(r"""(://[^\s?"']*)\?[^\s"']*?(?=[:;,.)]?(?:[\s"']|$))""")


def public(text: str) -> str:
    """The text, with each address in it cut down to its scheme, host and path."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", text)) if "://" in text else text


def public_data(value: Any) -> Any:
    """The same for every text within plain data."""
    if isinstance(value, dict):
        return {key: public_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [public_data(item) for item in value]
    return public(value) if isinstance(value, str) else value
