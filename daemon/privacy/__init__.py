"""Recognising secret files and secret text."""
