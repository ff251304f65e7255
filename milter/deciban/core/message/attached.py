"""The messages that a report carries as attachments."""

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree

from deciban.core.message.lines import start_of_message


def attached_messages(raw: bytes) -> list[bytes]:
    """The bytes of each attached message, without looking inside it. Empty if `raw` is broken."""
    try:
        return _within(parse_email_tree(raw[start_of_message(raw) :], mode="lazy"))
    except ParseError:
        return []


def _within(node: PyLazyMimePart) -> list[bytes]:
    # Some mail clients attach a saved message as an ordinary file.
    named = node.filename.lower().endswith(".eml")
    if node.is_message or node.content_type == "message/global" or named:
        return [node.content] if node.content else []
    return [message for child in node.children for message in _within(child)]
