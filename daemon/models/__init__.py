"""Finding, fetching and keeping model files."""
