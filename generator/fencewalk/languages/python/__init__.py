"""Python projects that test with pytest."""
