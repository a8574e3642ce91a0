"""Talking to a Solid server without ever leaving one container."""
