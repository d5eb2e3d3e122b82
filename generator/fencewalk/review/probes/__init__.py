"""The probes lens. `lens.py` has its steps in order."""
