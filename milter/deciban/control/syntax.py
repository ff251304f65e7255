"""What each command of the control socket takes, and who may give it."""

from typing import NamedTuple

from deciban.control.request import Request
from deciban.errors import DeniedError, UsageError

LARGEST_MESSAGE = 256 << 20
LARGEST_BACKUP = 64 << 30


class Syntax(NamedTuple):
    usage: str
    options: tuple[str, ...] = ()
    words: tuple[list[str], ...] = ([],)
    payload: int = 0
    """The most bytes that may follow the line."""
    for_trainers: bool = False


_OR_REMOVE: tuple[list[str], ...] = ([], ["remove"])

SYNTAX = {
    "LEARN": Syntax(
        "LEARN spam|ham N|id=ID [user=NAME] [source=import|correction|kept]",
        ("id", "user", "source", "peer"),
        (["spam"], ["ham"]),
        LARGEST_MESSAGE,
        for_trainers=True,
    ),
    "FORGET": Syntax(
        "FORGET N|id=ID|digest=HEX [user=NAME]",
        ("id", "digest", "user", "peer"),
        payload=LARGEST_MESSAGE,
        for_trainers=True,
    ),
    "SCORE": Syntax("SCORE N [to=ADDRESS]", ("to",), payload=LARGEST_MESSAGE, for_trainers=True),
    "FILTER": Syntax("FILTER N [to=ADDRESS]", ("to",), payload=LARGEST_MESSAGE, for_trainers=True),
    "EXPLAIN": Syntax(
        "EXPLAIN N|id=ID [to=ADDRESS] [top=COUNT]", ("id", "to", "top"), payload=LARGEST_MESSAGE
    ),
    "STATUS": Syntax("STATUS"),
    "LESSONS": Syntax(
        "LESSONS [doubtful|teachers] [since=UNIX_TIME] [by=NAME] [source=SOURCE] [from=SENDER] "
        "[subject=TEXT] [limit=COUNT]",
        ("since", "by", "source", "from", "subject", "limit"),
        ([], ["doubtful"], ["teachers"]),
    ),
    "HISTORY": Syntax(
        "HISTORY [from=SENDER] [to=RECIPIENT] [subject=TEXT] [since=UNIX_TIME] [until=UNIX_TIME] "
        "[verdict=VERDICT] [action=ACTION] [limit=COUNT]",
        ("from", "to", "subject", "since", "until", "verdict", "action", "limit"),
    ),
    "ROLLBACK": Syntax(
        "ROLLBACK [dry-run] [since=UNIX_TIME] [by=NAME] [source=SOURCE]",
        ("since", "by", "source"),
        ([], ["dry-run"]),
    ),
    "ALLOW": Syntax("ALLOW [remove] sender=SENDER [for=SCOPE]", ("sender", "for"), _OR_REMOVE),
    "BLOCK": Syntax("BLOCK [remove] sender=SENDER [for=SCOPE]", ("sender", "for"), _OR_REMOVE),
    "RULES": Syntax("RULES [aliases] [for=SCOPE]", ("for",), ([], ["aliases"])),
    "ALIAS": Syntax("ALIAS [remove] address=ADDRESS user=NAME", ("address", "user"), _OR_REMOVE),
    "BAR": Syntax("BAR [remove] user=NAME", ("user",), _OR_REMOVE),
    "ERASE": Syntax("ERASE yes|dry-run user=NAME", ("user",), (["yes"], ["dry-run"])),
    "RESET": Syntax("RESET yes", words=(["yes"],)),
    "REBUILD": Syntax("REBUILD"),
    "COMPACT": Syntax("COMPACT"),
    "BACKUP": Syntax("BACKUP [send]", words=([], ["send"])),
    "RESTORE": Syntax(
        "RESTORE [add|replace] N", words=([], ["add"], ["replace"]), payload=LARGEST_BACKUP
    ),
    "HELP": Syntax("HELP", for_trainers=True),
}


def check_request(request: Request, admin: bool) -> None:
    syntax = SYNTAX.get(request.verb)
    if syntax is None:
        raise UsageError("unknown command; try HELP, and check the length of the last message")
    if not admin and (not syntax.for_trainers or "id" in request.options):
        what = "finding mail by id" if syntax.for_trainers else request.verb
        raise DeniedError(f"{what} needs root, the daemon's user or the admin_group")
    subjects = (request.length is not None) + len({"id", "digest"} & set(request.options))
    if (
        request.words not in syntax.words
        or not set(request.options) <= set(syntax.options)
        or subjects != bool(syntax.payload)
    ):
        length = ", where N is the number of bytes that follow the line" if syntax.payload else ""
        raise UsageError(f"write {syntax.usage}{length}")


def largest_payload(request: Request) -> int:
    syntax = SYNTAX.get(request.verb)
    return syntax.payload if syntax and syntax.payload else LARGEST_MESSAGE
