"""The test runners that fencewalk drives in Python. `guest.py` has what they share."""
