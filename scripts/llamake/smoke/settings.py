"""The `smoke` key of config."""

from llamake.documents import Strict


class SmokeSettings(Strict):
    pass
