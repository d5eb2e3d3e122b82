"""All that fencewalk knows about each language, behind `interface.py`."""
