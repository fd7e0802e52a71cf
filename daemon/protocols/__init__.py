"""One module for each wire protocol, and what they share. Each is thin over the service."""
