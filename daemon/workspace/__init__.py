"""This package finds prompt context in other project files, with an index in a worker process."""
