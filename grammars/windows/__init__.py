"""This package handles windows: buffers that hold only an excerpt of their file."""
