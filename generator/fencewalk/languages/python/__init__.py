"""Python: `language.py` finds its projects, and gives each a syntax, a runner and an editor."""
