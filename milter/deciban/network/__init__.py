"""Listening for clients, for the servers that deciban runs itself."""
