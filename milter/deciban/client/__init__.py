"""Talking to a running daemon. Loads neither NumPy nor a model, so it starts quickly."""
