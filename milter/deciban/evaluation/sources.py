"""Labelled mail in order of arrival: from an index, or from a ham and a spam folder."""

from collections.abc import Iterable, Iterator
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path

from msgspec.structs import replace

from deciban.client.mailboxes import one_message
from deciban.core.delivery import Delivery
from deciban.core.earlier_filter import without_filter_marks
from deciban.core.envelope.trust import ENVELOPE_HEADERS, Trust, envelope_of
from deciban.core.identity import digest_of
from deciban.core.judge import HEADERS
from deciban.core.message.intake import take
from deciban.core.message.types import Message
from deciban.core.model.registry import MODELS
from deciban.errors import DecibanError
from deciban.evaluation.trial import Letter
from deciban.settings import Settings

_OTHER_HEADERS = HEADERS | ENVELOPE_HEADERS | {"date", "from", "list-id"}


class LetterReader:
    """Reads stored mail as `deciban learn` does."""

    def __init__(self, settings: Settings) -> None:
        self._model = MODELS[settings.model]
        self._headers = self._model.headers | _OTHER_HEADERS
        self._trust = Trust(settings.authserv_ids, settings.relay_networks)

    def letter(self, name: str, raw: bytes, spam: bool) -> Letter:
        intake = take(without_filter_marks(raw, teaching=True))
        message = intake.message(self._headers)
        envelope = envelope_of(message, self._trust)
        features = self._model.features(Delivery(message, envelope))
        # The features stand for the body, and a large mailbox must fit into memory.
        delivery = Delivery(replace(message, parts=[]), envelope)
        return Letter(name, digest_of(intake.identity(), message), delivery, features, spam)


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


def indexed(entries: Iterable[tuple[bool, Path]], reader: LetterReader) -> Iterator[Letter]:
    return (reader.letter(str(path), one_message(str(path)), spam) for spam, path in entries)


def merged_by_date(ham: Iterable[Letter], spam: Iterable[Letter]) -> list[Letter]:
    """A message with no date follows the one before it. Equal dates mix the classes evenly."""
    dated = []
    for own in map(list, (ham, spam)):
        arrival = 0
        for place, letter in enumerate(own):
            arrival = _arrival(letter.delivery.message) or arrival
            dated.append((arrival, place / len(own), letter))
    return [letter for _, _, letter in sorted(dated, key=lambda entry: entry[:2])]


def _arrival(message: Message) -> int | None:
    """The last server's word, if there is one: spam lies about its date."""
    for text in (message.header("received").rpartition(";")[2], message.header("date")):
        fields = parsedate_tz(text)
        if fields and 1970 <= fields[0] <= 9999:
            return mktime_tz(fields)
    return None
