"""The types that all of the engine shares: documents, requests, policies and results."""
