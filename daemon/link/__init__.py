"""The private channel between an editor's process and the daemon. It stays light to import."""
