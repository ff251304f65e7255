"""The processes, and how they start, reload and stop."""
