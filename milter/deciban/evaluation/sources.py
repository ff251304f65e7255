"""Labelled mail in order of arrival: from an index, or from a ham and a spam folder."""

from collections.abc import Iterable, Iterator
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path

from deciban.client.mailboxes import one_message
from deciban.core.delivery import Delivery
from deciban.core.envelope.trust import ENVELOPE_HEADERS, Trust, envelope_of
from deciban.core.identity import digest_of
from deciban.core.message.intake import Intake, take
from deciban.core.model.interface import Model
from deciban.errors import DecibanError
from deciban.evaluation.protocol import Letter

_NO_TRUST = Trust()
_DATED = frozenset({"received", "date"})


def letter_of(intake: Intake, spam: bool, model: Model, trust: Trust = _NO_TRUST) -> Letter:
    message = intake.message(model.headers | ENVELOPE_HEADERS)
    delivery = Delivery(message, envelope_of(message, trust))
    digest = digest_of(intake.identity(), delivery.message)
    return Letter(digest, delivery, model.features(delivery), spam)


def read_index(index: Path) -> list[tuple[bool, Path]]:
    """Each line is `spam PATH` or `ham PATH`. A relative path starts at the index's folder."""
    try:
        lines = index.read_text("utf-8-sig").splitlines()
    except IsADirectoryError:
        raise DecibanError(f"{index} is a folder; name folders with --ham and --spam") from None
    except OSError as error:
        raise DecibanError(f"cannot read {index}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DecibanError(f"{index} is not UTF-8; save it in that encoding") from None
    entries = []
    for number, line in enumerate(lines, 1):
        words = line.strip().split(None, 1)
        if not words or words[0].startswith("#"):
            continue
        if len(words) < 2 or words[0].lower() not in ("spam", "ham"):
            raise DecibanError(f"{index}, line {number}: write `spam PATH` or `ham PATH`")
        path = index.parent / words[1]
        if not path.is_file():
            raise DecibanError(f"{index}, line {number}: there is no file {str(path)!r}")
        entries.append((words[0].lower() == "spam", path))
    return entries


def indexed(entries: Iterable[tuple[bool, Path]], model: Model) -> Iterator[Letter]:
    return (letter_of(take(one_message(str(path))), spam, model) for spam, path in entries)


def merged_by_date(ham: Iterable[bytes], spam: Iterable[bytes], model: Model) -> list[Letter]:
    """A message with no date follows the one before it. Equal dates mix the classes evenly."""
    dated = []
    for is_spam, messages in ((False, ham), (True, spam)):
        arrival, own = 0, []
        for raw in messages:
            intake = take(raw)
            arrival = _arrival(intake) or arrival
            own.append((arrival, letter_of(intake, is_spam, model)))
        dated += [(when, place / len(own), letter) for place, (when, letter) in enumerate(own)]
    return [letter for _, _, letter in sorted(dated, key=lambda entry: entry[:2])]


def _arrival(intake: Intake) -> int | None:
    """The last server's word, if there is one: spam lies about its date."""
    message = intake.message(_DATED)
    for text in (message.header("received").rpartition(";")[2], message.header("date")):
        fields = parsedate_tz(text)
        if fields and 1970 <= fields[0] <= 9999:
            return mktime_tz(fields)
    return None
