"""Messages, models and policy. Nothing in here does I/O."""
