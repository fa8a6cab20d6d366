"""Starts real programs on loopback, and talks to them."""
