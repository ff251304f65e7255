"""The milter: mail in flight."""
