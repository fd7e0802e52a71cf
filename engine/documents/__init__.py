"""The files that completions are asked for, and all that is kept about each."""
