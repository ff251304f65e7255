"""From the bytes of a message to what a mail client would show."""
