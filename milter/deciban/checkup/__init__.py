"""Finds out whether deciban is wired to the mail server, and how to fix what is not."""
