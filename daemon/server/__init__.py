"""Assembling the daemon from its parts, starting it and stopping it."""
