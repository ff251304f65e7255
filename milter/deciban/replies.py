"""What every reply of the control socket has. Each command's own fields are beside the command."""

from typing import ClassVar

import msgspec


class Reply(msgspec.Struct):
    ok: ClassVar[bool] = True

    def line(self) -> bytes:
        """`ok` comes first, where a shell script may look for it."""
        return msgspec.json.encode({"ok": self.ok} | msgspec.to_builtins(self)) + b"\n"


class Refusal(Reply):
    ok: ClassVar[bool] = False
    error: str
    code: str
