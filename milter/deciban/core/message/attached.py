"""The messages that a report carries as attachments."""

from deciban.core.message.mime import parse_message


def attached_messages(raw: bytes) -> list[bytes]:
    """The bytes of each attached message, but not of those that are attached to it in turn."""
    found = []
    pending = [parse_message(raw)]
    while pending:
        entity = pending.pop()
        if not entity.is_message:
            pending += reversed(entity.children)
        elif entity.size:
            found.append(entity.content())
    return found
