"""Python's side of the search: varies a real test, has its runner run it, and writes it down."""
