"""A review in the terminal: progress while it runs, then its record in a few lines."""
