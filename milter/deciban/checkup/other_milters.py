"""Finds out what the MTA's other milters do, and whether deciban has the right place among them.

Their addresses say nothing about them, so each is shown three test messages. No mail is delivered.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from deciban.addresses import Address
from deciban.checkup.finding import Finding
from deciban.checkup.wiring import Milter, Wiring
from deciban.client.mta import Answer, Mta, greeting_steps, message_steps
from deciban.errors import DecibanError

_HEADER = (
    b"From: sender@example.net\nTo: recipient@example.org\n"
    b"Date: Mon, 1 Jan 2024 12:00:00 +0000\nSubject: A test by deciban check\n\n"
)
# A DKIM verifier reports on this signature of an unknown version, with no DNS lookup.
_SIGNATURE = b"DKIM-Signature: v=2; a=rsa-sha256; d=example.net; s=check; h=from; bh=AAAA; b=AAAA\n"
_GTUBE = b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X\n"
_TIMEOUT_SECONDS = 15


class _Habits(NamedTuple):
    filters_spam: bool
    authserv_id: str | None
    """The name under which it writes Authentication-Results (RFC 8601, section 2.5)."""
    skips_unsigned: bool
    """Whether it writes none on unsigned mail, which leaves room for a forged one."""


def findings(
    wiring: Wiring, own: Milter, header_prefix: str, authserv_ids: tuple[str, ...]
) -> Iterator[Finding]:
    habits: dict[Milter, _Habits] = {}
    silent = []
    for milter in wiring.milters:
        if milter.address is not None and milter.address != own.address:
            try:
                habits[milter] = _try_out(milter.address, wiring.hostname)
            except (DecibanError, UnicodeDecodeError) as error:
                silent.append(f"cannot tell what {milter.name} does: {error}")
    earlier = wiring.milters[: wiring.milters.index(own)]
    # Under a prefix of its own, deciban deletes no other filter's headers.
    shares_headers = header_prefix.lower() == "x-spam-"
    rivals = [milter for milter in habits if habits[milter].filters_spam and shares_headers]
    verifiers = {
        milter: habit.authserv_id
        for milter, habit in habits.items()
        if habit.authserv_id is not None and milter not in rivals
    }
    before = [m for m in wiring.milters if m in verifiers or (m in earlier and m not in rivals)]
    place = wiring.how_to_place(before)

    if overruled := [milter.name for milter in rivals if milter in earlier]:
        detail = f"{overruled[0]} filters spam first, and deciban deletes its X-Spam-Flag as forged"
        yield Finding("filters", "failed", detail, f"put deciban before it; {place}")
    elif silent:
        yield Finding("filters", "skipped", "; ".join(silent))
    elif rivals:
        detail = f"{rivals[0].name} filters spam after deciban, and may replace its headers"
        mend = 'to compare the two, set header_prefix = "X-Deciban-" (see docs/migrating.md)'
        yield Finding("filters", "hint", detail, mend)
    else:
        yield Finding("filters", "ok", "no other milter's spam headers are lost")

    names = sorted(set(verifiers.values()))
    setting = f"authserv_ids = {json.dumps(sorted({*names, *authserv_ids}))}"
    untrusted = set(names) - {name.lower() for name in authserv_ids}
    lax = [milter.name for milter in verifiers if habits[milter].skips_unsigned]
    always = "set AlwaysAddARHeader yes in opendkim.conf; " if lax else ""
    if lax and not untrusted:
        detail = f"{lax[0]} writes no results on unsigned mail, so senders can supply their own"
        yield Finding("senders", "failed", detail, always + "run: systemctl restart opendkim")
    elif late := [milter.name for milter in verifiers if milter not in earlier]:
        detail = f"{late[0]} verifies senders after deciban, which cannot use its results"
        mend = f"set {setting}, and put deciban after it; " if untrusted else ""
        yield Finding("senders", "hint", detail, always + mend + place)
    elif untrusted:
        detail = "deciban does not use the results of the milters that verify senders"
        mend = f"{always}set {setting}; run: systemctl reload deciban"
        yield Finding("senders", "hint", detail, mend)
    elif names:
        yield Finding("senders", "ok", f"uses the Authentication-Results of {', '.join(names)}")
    elif authserv_ids:
        detail = "no earlier milter wrote Authentication-Results, so senders may forge them"
        mend = "empty authserv_ids, unless a server in front of this one writes and guards them"
        yield Finding("senders", "hint", detail, mend)
    else:
        detail = f'no milter verifies senders; with OpenDKIM, authserv_ids = ["{wiring.hostname}"]'
        yield Finding("senders", "skipped", detail)


def _try_out(address: Address, hostname: str) -> _Habits:
    plain = _present(address, hostname, _HEADER + b"Does this milter filter spam?\n")
    signed = _present(address, hostname, _SIGNATURE + _HEADER + b"Does it verify DKIM?\n")
    spam = _present(address, hostname, _HEADER + _GTUBE)
    tags = any(name.lower().startswith("x-spam") for name, _ in plain.added + spam.added)
    stops = plain.action == "accept" and spam.action != "accept"
    return _Habits(
        filters_spam=tags or stops,
        authserv_id=_authserv_id(plain) or _authserv_id(signed),
        skips_unsigned=_authserv_id(plain) is None,
    )


def _authserv_id(answer: Answer) -> str | None:
    results = [value for name, value in answer.added if name.lower() == "authentication-results"]
    # OpenDKIM can append "/queue id" to its name.
    found = re.match(r'\s*"?([\w.-]+)', results[0]) if results else None
    return found[1].lower() if found else None


def _present(address: Address, hostname: str, raw: bytes) -> Answer:
    # Verifiers name themselves after the MTA, whose name is the macro j.
    macros = (b"D", b"Cj\0%b\0" % hostname.encode())
    with Mta(address, _TIMEOUT_SECONDS) as mta:
        return mta.present([macros, *greeting_steps()[1:], *message_steps(raw)])
