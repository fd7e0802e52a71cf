"""Sharing one model: jobs, their batches, and the KV state that they leave behind."""
