"""Pure functions from evidence to results. Nothing here runs code or asks a model."""
