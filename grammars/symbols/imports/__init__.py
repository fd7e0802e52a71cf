"""This package finds the names in new code that lack an import, and writes those imports."""
