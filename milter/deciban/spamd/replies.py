"""Replies, spelt as spamd spells them, since Exim and spamc read them with scanf."""

from msgspec.structs import asdict

from deciban.core.gtube import GTUBE_RULE
from deciban.core.judgement import Judgement, shown
from deciban.errors import DecibanError
from deciban.spamd.request import Request

PONG = b"SPAMD/1.5 0 PONG\r\n"

_OK = "SPAMD/1.1 0 EX_OK\r\n"
# The numbers are those of sysexits.h.
_STATUS = {"usage": "76 EX_PROTOCOL", "denied": "77 EX_NOPERM"}
_TRY_LATER = "75 EX_TEMPFAIL"


def refusal(error: DecibanError) -> bytes:
    """One line, and no empty one after it: spamc ignores the status, but notices that."""
    reason = " ".join(str(error).split())
    return f"SPAMD/1.0 {_STATUS.get(error.code, _TRY_LATER)} ({reason})\r\n".encode()


def told(*headers: str) -> bytes:
    return "".join([_OK, *(header + "\r\n" for header in headers), "\r\n"]).encode()


def verdict(request: Request, judgement: Judgement, length: int) -> bytes:
    """All that comes before the `length` bytes of a report or a message."""
    spam = judgement.verdict == "spam"
    line = f"Spam: {spam} ; {shown(judgement.score_db)} / {judgement.required_db:.1f}\r\n"
    size = f"Content-length: {length}\r\n"
    if request.verb == "CHECK":
        size = ""
    elif request.version < (1, 3):
        # Up to version 1.2, which Exim speaks, a reply has a single header.
        line, size = ("", size) if request.verb in ("PROCESS", "HEADERS") else (line, "")
    return f"{_OK}{size}{line}\r\n".encode()


def text(request: Request, judgement: Judgement) -> bytes:
    """What follows the verdict, where that is not the message."""
    if request.verb == "SYMBOLS":
        return (",".join(_symbols(judgement)) + "\r\n" * (request.version < (1, 3))).encode()
    if request.verb == "REPORT" or (request.verb != "CHECK" and judgement.verdict == "spam"):
        return _report(judgement).encode()
    return b""


def _symbols(judgement: Judgement) -> list[str]:
    """The verdict, and the side of each term that is not zero."""
    symbols = [f"DECIBAN_{judgement.verdict.upper()}"]
    for name, db in asdict(judgement.terms).items():
        if shown(db):
            symbols.append(f"{name.upper()}_{'SPAM' if db > 0 else 'HAM'}")
    return [*symbols, "GTUBE"] if judgement.rule == GTUBE_RULE else symbols


def _report(judgement: Judgement) -> str:
    """Exim puts this into a header or a bounce, so it quotes no mail and names no recipient."""
    lines = [
        f"deciban: {judgement.verdict}, at {shown(judgement.score_db)} dB; "
        f"spam starts at {judgement.required_db:.1f} dB",
        f"{'dB':>7}  term",
        *(f"{shown(db):7}  {name}" for name, db in asdict(judgement.terms).items()),
    ]
    return "\n".join(lines) + "\n"
