"""Counters that the processes share, their Prometheus form, and the log."""
