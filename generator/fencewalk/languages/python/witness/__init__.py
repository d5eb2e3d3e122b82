"""Finds, with no model, a call that tells a mutant from the change, and writes it as a test."""

from fencewalk.languages.python import compiler
from fencewalk.languages.python.witness.guest import syntax
from fencewalk.languages.python.witness.searching import search

syntax.parse_tree = compiler.parse

__all__ = ["search"]
