"""Pure functions from test outcomes to results. Nothing here runs code or asks a model."""
