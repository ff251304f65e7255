"""The trainer's work: lessons, rebuilds, undoing and upkeep."""
