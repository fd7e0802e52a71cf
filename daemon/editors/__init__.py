"""The daemon's side of the link: each editor's documents, requests and feedback."""
