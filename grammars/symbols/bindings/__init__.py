"""What a name refers to, across the files of a workspace."""
