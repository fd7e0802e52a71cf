"""The sources of candidates for the next edit: rules, imports and a trained model."""
