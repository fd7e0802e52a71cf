"""The sets of methods that clients speak. Each module registers its own with the core."""
