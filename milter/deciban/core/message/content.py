# cython: language_level=3
"""What a message puts before its reader."""

from deciban.core.message.html import visible_text
from deciban.core.message.markup import bounded, count_tags, sample
from deciban.core.message.text import clean
from deciban.core.message.types import Content, Message

MAX_CHARACTERS = 1 << 19
MAX_ATTACHMENTS = 100


def content_of(message: Message, characters: int = MAX_CHARACTERS) -> Content:
    """Reads the first `characters` of visible text, and the links that come with them."""
    shown = [part for part in message.parts if part.shown and part.text]
    pages = [part.text for part in shown if part.type == "text/html"]
    tags = sum(map(count_tags, pages))
    links: list[str] = []
    # Attached text takes a click to see, so it counts only where there is nothing else to read.
    for attached in (False, True):
        texts = [
            visible_text(bounded(part.text, tags, len(pages)), links, characters)
            if part.type == "text/html"
            else part.text
            for part in shown
            if bool(part.digest) == attached
        ]
        if text := clean(" ".join(texts), characters):
            break
    markup = clean(sample(pages[0])) if pages else ""
    attachments = [part for part in message.parts if part.digest][:MAX_ATTACHMENTS]
    return Content(text, links, markup, attachments)
