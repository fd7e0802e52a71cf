"""Predicting the next edit of a document from its history."""
