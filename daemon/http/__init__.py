"""HTTP plumbing shared by all routes: access control, API keys, replies and sockets."""
