"""From a message to decibels of evidence, and from lessons to a token table."""
