"""The editor front end. It may be a client of the daemon, and never imports the engine."""
