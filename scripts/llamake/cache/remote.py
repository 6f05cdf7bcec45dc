from llamake.base.documents import Strict


class Address(Strict):
    url: str
    write: bool = True
