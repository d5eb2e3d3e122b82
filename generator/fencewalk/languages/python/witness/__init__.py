"""Finds, with no model, a call that tells a mutant from the change, and writes it as a test."""

from fencewalk.languages.python.witness.searching import search

__all__ = ["search"]
