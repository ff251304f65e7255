"""What every reply of the control socket has. Each command's own fields are beside the command."""

from msgspec import Struct


class Reply(Struct, kw_only=True):
    ok: bool = True


class Refusal(Reply):
    error: str
    code: str

    def __post_init__(self) -> None:
        self.ok = False
