# cython: language_level=3
"""What a message puts before its reader."""

import re

from deciban.core.message.html.markup import markup_of
from deciban.core.message.html.page import Page
from deciban.core.message.links import text_with_targets, with_targets
from deciban.core.message.parts import CALENDAR_TYPES, PAGE_SUFFIXES, PAGE_TYPES, shown_parts
from deciban.core.message.text import as_seen, without_binary
from deciban.core.message.types import Content, Message, Part

MAX_CHARACTERS = 1 << 19
MAX_ATTACHMENTS = 100

_PAGE_START = re.compile(r"\ufeff?\s*<[!?a-z]", re.I)
_CALENDAR_START = re.compile(r"\ufeff?\s*begin:vcalendar", re.I)
# The properties of an invitation that are shown (RFC 5545, 3.1 and 3.8.1).
_FOLD = re.compile(r"\r?\n[ \t]")
_SHOWN_PROPERTY = re.compile(
    r"^(summary|description|location|comment|url|x-alt-desc)"
    r'(?:;(?:[^":\n]++|"[^"\n]*+")*+)?:(.*)',
    re.I | re.M,
)


def content_of(message: Message) -> Content:
    """First the body, then what takes a click to see."""
    parts = shown_parts(message)
    page = Page([part.text for part in parts])
    body: list[str] = []
    attached: list[str] = []
    data_files: list[str] = []
    main_source, most = "", -1
    for part in parts:
        if not part.text:
            continue
        if _is_page(part):
            text = without_binary(page.read(part.text))
            if len(text) > most and not (part.digest and main_source):
                main_source, most = part.text, len(text)
        elif part.type in CALENDAR_TYPES or (part.digest and _CALENDAR_START.match(part.text)):
            text = _invitation(part.text, page)
        else:
            text = without_binary(part.text)
            if part.digest and part.type != "text/plain" and not part.name.endswith(".txt"):
                data_files.append(text)
                continue
        (attached if part.digest else body).append(text)
    links, captions, hidden = with_targets(page.links), page.captions, page.hidden
    # The last page's tree is as large as all that follows.
    del page
    text = _readable(body, MAX_CHARACTERS)
    body_length = len(text)
    attached += captions
    if attached or not text:
        # Patches, tables and the like are not prose, and count only where nothing else is said.
        more = _readable(attached if attached or text else data_files, MAX_CHARACTERS - body_length)
        text = f"{text} {more}".strip()
    attachments = [part for part in parts if part.digest][:MAX_ATTACHMENTS]
    return Content(text, links, markup_of(main_source), attachments, body_length, hidden)


def _readable(texts: list[str], characters: int) -> str:
    return text_with_targets(as_seen("\n".join(texts), characters))


def _is_page(part: Part) -> bool:
    if part.type in PAGE_TYPES:
        return True
    name = part.name.lower()
    if not part.digest or name.endswith(".txt"):
        return False
    return name.endswith(PAGE_SUFFIXES) or _PAGE_START.match(part.text) is not None


def _invitation(source: str, page: Page) -> str:
    texts: list[str] = []
    pages: list[str] = []
    for name, value in _SHOWN_PROPERTY.findall(_FOLD.sub("", source)):
        value = value.replace("\\n", "\n").replace("\\N", "\n").replace("\\", "")
        (pages if name.lower() == "x-alt-desc" else texts).append(value)
    if pages:
        texts.append(page.read("<p>".join(pages)))
    return "\n".join(texts) if texts or _CALENDAR_START.match(source) else source
