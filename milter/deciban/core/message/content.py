"""What a message puts before its reader."""

from deciban.core.message.html import Page
from deciban.core.message.text import clean
from deciban.core.message.types import Content, Message, Part

HEAD_CHARACTERS = 48_000
TAIL_CHARACTERS = 16_000
MARKUP_CHARACTERS = 2000
MAX_ATTACHMENTS = 100


def content_of(message: Message) -> Content:
    shown = [part for part in message.parts if part.shown and part.text]
    page = Page([part.text for part in shown if part.type == "text/html"])
    # Attached text takes a click to see, so it counts only where there is nothing else to read.
    text = _read([part for part in shown if not part.digest], page) or _read(
        [part for part in shown if part.digest], page
    )
    if len(text) > HEAD_CHARACTERS + TAIL_CHARACTERS:
        text = f"{text[:HEAD_CHARACTERS]} {text[-TAIL_CHARACTERS:]}"
    markup = " ".join(page.markup)[:MARKUP_CHARACTERS]
    attachments = [part for part in message.parts if part.digest][:MAX_ATTACHMENTS]
    return Content(text, page.links, markup, attachments)


def _read(parts: list[Part], page: Page) -> str:
    texts = [page.read(part.text) if part.type == "text/html" else part.text for part in parts]
    return clean(" ".join(texts))
