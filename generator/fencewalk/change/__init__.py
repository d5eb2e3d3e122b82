"""The change under review: git and diffs."""
