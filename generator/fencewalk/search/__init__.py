"""Varies real tests until a mutant or the base behaves differently. It knows no language."""
