"""The claim lens. `lens.py` has its steps in order."""
