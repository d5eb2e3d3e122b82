"""JavaScript and TypeScript: `language.py` finds their projects.

What needs tree-sitter is imported where it is used, as most reviews need none of it.
"""
