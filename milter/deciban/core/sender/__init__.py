"""Who sent a message, and whether that fits what it claims: the facts of the `sender` term."""
