"""Many reviews, and their statistics."""
