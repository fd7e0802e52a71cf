"""Building the self-contained bundle. `scripts/release` runs it."""
