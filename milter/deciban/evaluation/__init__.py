"""Measures a model on labelled mail, with no daemon and no state."""
