"""The `audit` key of config."""

from llamake.documents import Strict


class AuditSettings(Strict):
    pass
