"""Setting up a checkout, and building packages."""
